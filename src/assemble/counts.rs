//! The account of every span.

use std::ops::Add;

use strum::{EnumCount, IntoStaticStr, VariantArray};

use crate::analysis::Outcomes;

/// Why a trace closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Settled,
    NoParent,
    Idle,
    Evicted,
    Shutdown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub received: u64,
    pub outcomes: Outcomes,
    pub open_spans: u64,
    pub open_traces: u64,
    /// By `Reason as usize`.
    pub closed: [u64; Reason::COUNT],
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            received: self.received + other.received,
            outcomes: self.outcomes + other.outcomes,
            open_spans: self.open_spans + other.open_spans,
            open_traces: self.open_traces + other.open_traces,
            closed: std::array::from_fn(|reason| self.closed[reason] + other.closed[reason]),
        }
    }
}
