//! Weighted durations at a resolution that gives percentiles within 1%.
//!
//! An HDR histogram takes tens of kilobytes however little it holds, and a window needs one for each slice of each
//! series. So slices keep HDR's slots, in pairs, for the range they have seen, and a scrape loads them into one.

use hdrhistogram::Histogram;

use super::counts::Counts;

pub const PERCENTILES: [(&str, f64); 5] = [("50", 0.5), ("90", 0.9), ("95", 0.95), ("99", 0.99), ("99.9", 0.999)];

/// Leaves a float's exponent and six bits: 64 slots to a doubling, whose middles are within 0.8% of their values.
const SHIFT: u32 = f64::MANTISSA_DIGITS - 1 - 6;
const SLOTS_PER_OCTAVE: usize = 64;
/// With two digits, HDR counts each whole number from here to twice this, and keeps that resolution above.
const HDR_OCTAVE: f64 = 128.0;

/// A weight in 256ths, since counts are whole.
#[derive(Clone, Copy, Debug)]
pub struct Ticks(u64);

impl Ticks {
    pub fn new(weight: f64) -> Self {
        Self((weight * 256.0 + 0.5) as u64)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Spread {
    zero: u64,
    counts: Counts,
}

impl Spread {
    /// Takes zero, or a nanosecond or more. Returns whether it took more memory.
    #[inline]
    pub fn observe(&mut self, seconds: f64, weight: Ticks) -> bool {
        if seconds == 0.0 {
            self.zero += weight.0;
            return false;
        }
        self.counts.add((seconds.to_bits() >> SHIFT) as usize, weight.0)
    }

    pub fn absorb(&mut self, other: &Self) {
        self.zero += other.zero;
        self.counts.absorb(&other.counts);
    }

    pub fn clear(&mut self) {
        self.zero = 0;
        self.counts.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.zero == 0 && self.counts.iter().next().is_none()
    }

    /// The values of [`PERCENTILES`].
    pub fn percentiles(&self) -> [f64; PERCENTILES.len()] {
        let lowest = self.counts.iter().next().map_or(0, |(slot, _)| slot / SLOTS_PER_OCTAVE * SLOTS_PER_OCTAVE);
        // In this unit the middle of every slot is the start of one of HDR's, which adds no error of its own.
        let unit = f64::from_bits((lowest as u64) << SHIFT) / HDR_OCTAVE;
        let middle = |slot: usize| (f64::from_bits((2 * slot as u64 + 1) << (SHIFT - 1)) / unit) as u64;
        let mut hdr = Histogram::<u64>::new(2).expect("two digits are allowed");
        // The largest first, so that it grows once.
        for (value, count) in
            self.counts.iter().rev().map(|(slot, count)| (middle(slot), count)).chain([(0, self.zero)])
        {
            hdr.record_n(value, count).expect("the histogram grows as needed");
        }
        PERCENTILES.map(|(_, quantile)| hdr.lowest_equivalent(hdr.value_at_quantile(quantile)) as f64 * unit)
    }

    pub fn heap_bytes(&self) -> usize {
        self.counts.heap_bytes()
    }
}
