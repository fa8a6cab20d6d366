//! An agent's counters and histograms, kept so that a new series cannot hide its first event.
//!
//! `increase()` sees only the differences between samples, so scrapers must get a new series at zero before they get
//! its first event. Until [`super::scrapers`] finds that they all have, every turn that touches the series is held
//! back from them. The whole turn waits, in all its families, so ratios between families stay true. Other turns pass.
//! Held turns are kept apart and added later, never subtracted: a rounding error downwards would look like a restart.

use std::time::Duration;

use super::{
    batch::{Batch, Observation},
    histogram::{Histogram, Weight},
    series::{Table, retain_marked},
};

/// The older group takes no new series, so it is released even if new ones never stop coming.
const HELD_GROUPS: usize = 2;

/// A point in time, and in the order of scrapes.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// Since the exporter started.
    pub time: Duration,
    /// The number of the latest scrape to have started.
    pub scrape: u64,
}

#[derive(Debug, Default)]
pub struct Totals {
    released: Values,
    /// Each with the birth of its newest series.
    held: Vec<(Values, Moment)>,
}

/// Tables list series in order of birth, so the lengths here tell which series are covered.
#[derive(Clone, Debug, Default)]
pub struct Values {
    pub counters: Vec<f64>,
    pub histograms: Vec<Histogram>,
}

impl Totals {
    /// `sizes` has the length of each table. Returns whether it took more memory.
    pub fn apply(&mut self, batch: &Batch, sizes: [usize; Table::COUNT], now: Moment) -> bool {
        let all = [sizes[Table::Counters as usize], sizes[Table::Histograms as usize]];
        let (values, mut grown) =
            if self.released.covers(all) { (&mut self.released, false) } else { self.choose(batch, all, now) };
        let (counters, histograms) = (&mut values.counters[..], &mut values.histograms[..]);
        for &(at, amount) in &batch.counters {
            counters[at as usize] += amount;
        }
        let weight = Weight::new(batch.weight);
        for &Observation { at, value, bucket, .. } in &batch.histograms {
            grown |= histograms[at as usize].observe(value, bucket, weight);
        }
        grown
    }

    /// The oldest values that cover the series of a batch, and whether they had to grow for that.
    fn choose(&mut self, batch: &Batch, all: [usize; 2], now: Moment) -> (&mut Values, bool) {
        let needed = [
            batch.counters.iter().fold(0, |most, entry| most.max(entry.0 + 1)) as usize,
            batch.histograms.iter().fold(0, |most, entry| most.max(entry.at + 1)) as usize,
        ];
        if self.released.covers(needed) {
            return (&mut self.released, false);
        }
        if let Some(group) = self.held.iter().position(|(values, _)| values.covers(needed)) {
            return (&mut self.held[group].0, false);
        }
        if self.held.len() < HELD_GROUPS {
            self.held.push((Values::default(), now));
        }
        let (values, born) = self.held.last_mut().expect("there is a group");
        *born = now;
        values.cover(all);
        (values, true)
    }

    /// Lets scrapers see the turns of those groups whose newest series is `known` to them.
    pub fn release(&mut self, known: impl Fn(Moment) -> bool) {
        let ripe = self.held.iter().take_while(|(_, born)| known(*born)).count();
        for (values, _) in self.held.drain(..ripe) {
            self.released.absorb(&values);
        }
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// A value for every series, with or without the held turns.
    pub fn read(&self, sizes: [usize; Table::COUNT], with_held: bool) -> Values {
        let mut values = self.released.clone();
        if with_held {
            self.held.iter().for_each(|(held, _)| values.absorb(held));
        }
        values.cover([sizes[Table::Counters as usize], sizes[Table::Histograms as usize]]);
        values
    }

    /// Nothing may be held.
    pub fn retain(&mut self, kept: &[Vec<bool>; Table::COUNT]) {
        retain_marked(&mut self.released.counters, &kept[Table::Counters as usize]);
        retain_marked(&mut self.released.histograms, &kept[Table::Histograms as usize]);
    }

    pub fn held_bytes(&self) -> usize {
        let bytes = |(values, _): &(Values, Moment)| {
            values.counters.capacity() * size_of::<f64>()
                + values.histograms.capacity() * size_of::<Histogram>()
                + values.histograms.iter().map(Histogram::heap_bytes).sum::<usize>()
        };
        self.held.iter().map(bytes).sum()
    }
}

impl Values {
    fn covers(&self, [counters, histograms]: [usize; 2]) -> bool {
        self.counters.len() >= counters && self.histograms.len() >= histograms
    }

    fn cover(&mut self, [counters, histograms]: [usize; 2]) {
        self.counters.resize(counters.max(self.counters.len()), 0.0);
        self.histograms.resize_with(histograms.max(self.histograms.len()), Histogram::default);
    }

    fn absorb(&mut self, other: &Self) {
        self.cover([other.counters.len(), other.histograms.len()]);
        self.counters.iter_mut().zip(&other.counters).for_each(|(value, more)| *value += more);
        self.histograms.iter_mut().zip(&other.histograms).for_each(|(value, more)| value.absorb(more));
    }
}
