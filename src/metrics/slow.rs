//! Tells the slowest 5% of an agent's turns as they arrive.

use std::collections::BinaryHeap;

use crate::turn::Nanos;

const SHARE: f64 = 0.05;
/// Turns that a new one is compared with. A number, not a time, so that a quiet agent has enough.
const RECENT: usize = 200;

#[derive(Debug, Default)]
pub struct Slow {
    /// Durations and weights, as a ring.
    recent: Vec<(Nanos, f64)>,
    seen: usize,
    /// The 95th percentile of the recent turns, when it was last worked out.
    threshold: Option<Nanos>,
}

impl Slow {
    pub const HEAP_BYTES: usize = RECENT.next_power_of_two() * size_of::<(Nanos, f64)>();

    pub fn is_slow(&self, duration: Nanos) -> bool {
        self.threshold.is_some_and(|threshold| duration > threshold)
    }

    pub fn note(&mut self, duration: Nanos, weight: f64) {
        match self.recent.get_mut(self.seen % RECENT) {
            Some(oldest) => *oldest = (duration, weight),
            None => self.recent.push((duration, weight)),
        }
        self.seen += 1;
        if self.seen < RECENT || self.seen.is_multiple_of(RECENT) {
            self.refresh();
        }
    }

    pub fn refresh(&mut self) {
        // Only the slowest few are taken out, so a heap is quicker than a sort.
        let mut slowest: BinaryHeap<_> =
            self.recent.iter().map(|&(duration, weight)| (duration, weight.to_bits())).collect();
        let mut left = SHARE * self.recent.iter().map(|&(_, weight)| weight).sum::<f64>();
        self.threshold = std::iter::from_fn(|| slowest.pop()).find_map(|(duration, weight)| {
            left -= f64::from_bits(weight);
            (left <= 0.0).then_some(duration)
        });
    }
}
