//! What an agent did lately, for its gauges. The oldest slice is dropped as a new one starts.

use std::time::Duration;

use super::{
    batch::Batch,
    series::{Table, retain_marked},
    spread::{Spread, Ticks},
};

/// Gauges cover between five sixths of the window and all of it.
const SLICES: usize = 6;

#[derive(Debug, Default)]
pub struct Window {
    slices: [Slice; SLICES],
    /// How many slices have ended since the exporter started.
    number: u128,
    current: usize,
    ends: Duration,
}

#[derive(Debug, Default)]
struct Slice {
    /// Numerators and denominators.
    fractions: Vec<[f64; 2]>,
    spreads: Vec<Spread>,
}

impl Window {
    /// Returns whether a new slice started.
    #[inline]
    pub fn advance(&mut self, now: Duration, length: Duration) -> bool {
        let due = now >= self.ends;
        if due {
            self.start_slice(now, length.as_nanos() / SLICES as u128);
        }
        due
    }

    #[cold]
    fn start_slice(&mut self, now: Duration, slice_nanos: u128) {
        let number = now.as_nanos() / slice_nanos;
        for stale in (self.number + 1..=number).take(SLICES) {
            let slice = &mut self.slices[(stale % SLICES as u128) as usize];
            slice.fractions.fill([0.0; 2]);
            slice.spreads.iter_mut().for_each(Spread::clear);
        }
        self.number = number;
        self.current = (number % SLICES as u128) as usize;
        self.ends = Duration::from_nanos_u128((number + 1) * slice_nanos);
    }

    /// `sizes` has the length of each table. Returns whether it took more memory.
    pub fn apply(&mut self, batch: &Batch, sizes: [usize; Table::COUNT]) -> bool {
        let slice = &mut self.slices[self.current];
        let wanted = (sizes[Table::Fractions as usize], sizes[Table::Spreads as usize]);
        let mut grown = (slice.fractions.len(), slice.spreads.len()) != wanted;
        if grown {
            slice.fractions.resize(wanted.0, [0.0; 2]);
            slice.spreads.resize_with(wanted.1, Spread::default);
        }
        for &(at, [numerator, denominator]) in &batch.fractions {
            let sums = &mut slice.fractions[at as usize];
            *sums = [sums[0] + numerator * batch.weight, sums[1] + denominator * batch.weight];
        }
        let weight = Ticks::new(batch.weight);
        for &(at, seconds) in &batch.spreads {
            grown |= slice.spreads[at as usize].observe(seconds, weight);
        }
        grown
    }

    pub fn fraction(&self, at: usize) -> [f64; 2] {
        let parts = self.slices.iter().filter_map(|slice| slice.fractions.get(at));
        parts.fold([0.0; 2], |sums, part| [sums[0] + part[0], sums[1] + part[1]])
    }

    pub fn spread(&self, at: usize) -> Spread {
        let mut whole = Spread::default();
        self.slices.iter().filter_map(|slice| slice.spreads.get(at)).for_each(|part| whole.absorb(part));
        whole
    }

    pub fn retain(&mut self, kept: &[Vec<bool>; Table::COUNT]) {
        for slice in &mut self.slices {
            retain_marked(&mut slice.fractions, &kept[Table::Fractions as usize]);
            retain_marked(&mut slice.spreads, &kept[Table::Spreads as usize]);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let bytes = |slice: &Slice| {
            slice.fractions.capacity() * size_of::<[f64; 2]>()
                + slice.spreads.capacity() * size_of::<Spread>()
                + slice.spreads.iter().map(Spread::heap_bytes).sum::<usize>()
        };
        self.slices.iter().map(bytes).sum()
    }
}
