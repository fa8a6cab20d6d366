//! A cumulative histogram with classic and native buckets, both exact.

use super::counts::{BLOCK, Counts};

/// Native buckets grow by 2^(1/8), or 9%.
pub const SCHEMA: i32 = 3;
/// Native buckets cover this many doublings on either side of 1: from a microsecond to twelve days.
const OCTAVES: usize = 20;
pub const ZERO_THRESHOLD: f64 = 1.0 / (1u64 << OCTAVES) as f64;
/// The slot of the native bucket that ends at 1. Slot 0 would end at the zero threshold.
const ONE: usize = OCTAVES << SCHEMA;

/// The native bounds from 1 up to 2.
const OCTAVE: [f64; 8] = [
    1.0,
    1.090_507_732_665_257_7,
    1.189_207_115_002_721,
    1.296_839_554_651_009_6,
    std::f64::consts::SQRT_2,
    1.542_210_825_407_940_7,
    1.681_792_830_507_429,
    1.834_008_086_409_342,
];

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// No sixteenth of an octave holds two bounds. For each: how many bounds lie below it, and the fraction of the next.
const SIXTEENTHS: [(usize, u64); 16] = {
    let mut table = [(0, 0); 16];
    let (mut part, mut below) = (0, 0);
    while part < 16 {
        if below < 8 && OCTAVE[below] < 1.0 + part as f64 / 16.0 {
            below += 1;
        }
        table[part] = (below, if below < 8 { OCTAVE[below].to_bits() - 1f64.to_bits() } else { u64::MAX });
        part += 1;
    }
    table
};

#[derive(Clone, Debug, Default)]
pub struct Histogram {
    pub sum: f64,
    /// `weight`, rounded.
    pub count: u64,
    weight: f64,
    classic: Counts,
    native: Counts,
}

/// Native buckets as the protobuf format lists them.
#[derive(Debug, Default)]
pub struct Native {
    pub zero_count: u64,
    pub spans: Vec<(i32, u32)>,
    pub deltas: Vec<i64>,
}

impl Histogram {
    pub const fn most_heap_bytes(bounds: usize) -> usize {
        (bounds + 2 * ONE + 2 * BLOCK) * size_of::<u64>()
    }

    /// Returns whether it took more memory.
    #[inline]
    pub fn observe(&mut self, value: f64, weight: f64, bounds: &[f64]) -> bool {
        self.sum += value * weight;
        self.weight += weight;
        // Buckets hold whole numbers, and Prometheus takes a fall in any of them for a restart. So fractions of
        // weight are carried over to the next value here, not rounded in the scrape.
        let count = ((self.weight + 0.5) as i64 - self.count as i64).max(0) as u64;
        self.count += count;
        let grown = self.classic.add(bucket(bounds, value), count);
        grown | (value > ZERO_THRESHOLD && self.native.add(native_slot(value), count))
    }

    pub fn absorb(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
        self.weight += other.weight;
        self.classic.absorb(&other.classic);
        self.native.absorb(&other.native);
    }

    /// Each bound and `+Inf`, with the count of that bucket alone.
    pub fn classic(&self, bounds: &[f64]) -> Vec<(f64, u64)> {
        let bounds = bounds.iter().chain([&f64::INFINITY]);
        bounds.enumerate().map(|(slot, &bound)| (bound, self.classic.get(slot))).collect()
    }

    pub fn native(&self) -> Native {
        let mut native = Native { zero_count: self.count, ..Native::default() };
        let (mut next, mut previous) = (ONE, 0);
        for (slot, count) in self.native.iter() {
            match native.spans.last_mut() {
                Some((_, length)) if slot == next => *length += 1,
                _ => native.spans.push((slot as i32 - next as i32, 1)),
            }
            native.deltas.push(count as i64 - previous as i64);
            native.zero_count -= count;
            (next, previous) = (slot + 1, count);
        }
        native
    }

    pub fn heap_bytes(&self) -> usize {
        self.classic.heap_bytes() + self.native.heap_bytes()
    }
}

/// The classic bucket of a value.
#[inline]
pub fn bucket(bounds: &[f64], value: f64) -> usize {
    bounds.partition_point(|&bound| bound < value)
}

/// `ONE + ceil(8 log2 value)` for a value above the zero threshold, read from its bits.
#[inline]
fn native_slot(value: f64) -> usize {
    let bits = value.to_bits() - ZERO_THRESHOLD.to_bits();
    let (octave, fraction) = ((bits >> FRACTION_BITS) as usize, bits & ((1 << FRACTION_BITS) - 1));
    let (below, next) = SIXTEENTHS[(fraction >> (FRACTION_BITS - 4)) as usize];
    ((octave << SCHEMA) + below + usize::from(fraction > next)).min(2 * ONE)
}
