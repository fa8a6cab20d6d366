//! Shares out series and memory among services.
//!
//! A service may grow only while it holds less than what is still free. So one alone gets half of everything, and
//! several that misbehave still leave as much as any of them holds.

use std::ops::Add;

use ahash::AHashMap;

use crate::turn::Text;

/// How many times the free room a service may hold, for its `other` series.
const OTHER_FACTOR: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// As a classic scrape counts them.
    pub series: usize,
    pub bytes: usize,
}

impl Size {
    pub fn bytes(bytes: usize) -> Self {
        Self { series: 0, bytes }
    }
}

impl Add for Size {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { series: self.series + other.series, bytes: self.bytes + other.bytes }
    }
}

/// What room is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Something under a name that a sender chose.
    Named,
    /// The `other` that stands in for it.
    Other,
    /// The `other` of the one service that stands in for the rest. Never refused, and bounded by the fixed labels.
    LastResort,
}

#[derive(Debug)]
pub struct Room {
    limit: Size,
    used: Size,
    services: AHashMap<Text, Size>,
    /// Values that one label may have in a service or an agent.
    pub label_values: usize,
}

impl Room {
    pub fn new(limit: Size, label_values: usize) -> Self {
        Self { limit, used: Size::default(), services: AHashMap::new(), label_values }
    }

    pub fn take(&mut self, service: &str, size: Size, claim: Claim) -> bool {
        let (mine, all) = (self.services.get(service).copied().unwrap_or_default() + size, self.used + size);
        let within = |factor: usize| {
            let fits = |mine: usize, all: usize, limit: usize| mine <= limit.saturating_sub(all).saturating_mul(factor);
            fits(mine.series, all.series, self.limit.series) && fits(mine.bytes, all.bytes, self.limit.bytes)
        };
        let granted = match claim {
            Claim::Named => within(1),
            Claim::Other => within(OTHER_FACTOR),
            Claim::LastResort => true,
        };
        if granted {
            self.used = all;
            self.services.insert(service.into(), mine);
        }
        granted
    }

    /// Starts again from what is really held.
    pub fn recount<'a>(&mut self, held: impl Iterator<Item = (&'a str, Size)>) {
        *self = Self::new(self.limit, self.label_values);
        for (service, size) in held {
            self.take(service, size, Claim::LastResort);
        }
    }

    pub fn used(&self) -> Size {
        self.used
    }
}
