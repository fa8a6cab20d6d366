//! A cumulative histogram with classic and native buckets, both exact.

use super::{
    buckets::{Bounds, Bucket, NATIVE_SLOTS, ONE},
    counts::{BLOCK, Counts},
};

#[derive(Clone, Debug, Default)]
pub struct Histogram {
    pub sum: f64,
    /// Weight that no bucket has counted yet.
    carry: f64,
    classic: Counts,
    native: Counts,
}

/// A turn's weight, taken apart once for all its values.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    exact: f64,
    whole: u64,
    fraction: f64,
}

impl Weight {
    pub fn new(exact: f64) -> Self {
        let whole = exact as u64;
        Self { exact, whole, fraction: exact - whole as f64 }
    }
}

/// Native buckets as the protobuf format lists them.
#[derive(Debug, Default)]
pub struct Native {
    pub zero_count: u64,
    pub spans: Vec<(i32, u32)>,
    pub deltas: Vec<i64>,
}

impl Histogram {
    pub const fn most_heap_bytes(buckets: usize) -> usize {
        (buckets + NATIVE_SLOTS + 2 * BLOCK) * size_of::<u64>()
    }

    /// Returns whether it took more memory.
    #[inline]
    pub fn observe(&mut self, value: f64, bucket: Bucket, weight: Weight) -> bool {
        // Buckets hold whole numbers, and Prometheus takes a fall in any of them for a restart. So fractions of
        // weight are carried over to the next value here, not rounded in the scrape.
        let mut count = weight.whole;
        self.carry += weight.fraction;
        if self.carry >= 0.5 {
            self.carry -= 1.0;
            count += 1;
        }
        self.sum += value * weight.exact;
        self.classic.add(bucket.classic.into(), count)
            | (bucket.native > 0 && self.native.add(bucket.native.into(), count))
    }

    pub fn count(&self) -> u64 {
        self.classic.iter().map(|(_, count)| count).sum()
    }

    pub fn absorb(&mut self, other: &Self) {
        self.sum += other.sum;
        self.carry += other.carry;
        self.classic.absorb(&other.classic);
        self.native.absorb(&other.native);
    }

    /// Each bound with the count of that bucket alone.
    pub fn classic(&self, bounds: &Bounds) -> Vec<(f64, u64)> {
        bounds.all().iter().enumerate().map(|(slot, &bound)| (bound, self.classic.get(slot))).collect()
    }

    pub fn native(&self) -> Native {
        let mut native = Native { zero_count: self.count(), ..Native::default() };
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
