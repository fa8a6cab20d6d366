//! Finds the native and the classic bucket of a value, both exactly, without a logarithm or a search.

/// Native buckets grow by 2^(1/8), or 9%.
pub const SCHEMA: i32 = 3;
/// Native buckets cover this many doublings on either side of 1: from a microsecond to twelve days.
const OCTAVES: usize = 20;
pub const ZERO_THRESHOLD: f64 = 1.0 / (1u64 << OCTAVES) as f64;
/// The slot of the native bucket that ends at 1. Slot 0 is the zero bucket.
pub const ONE: usize = OCTAVES << SCHEMA;
pub const NATIVE_SLOTS: usize = 2 * ONE + 1;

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

/// Where a value is counted.
#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    pub native: u16,
    pub classic: u8,
}

/// The classic bounds of a family.
#[derive(Debug)]
pub struct Bounds {
    /// Rising, and ending in `+Inf`.
    bounds: Box<[f64]>,
    /// For each native bucket, a classic one at or just below those of its values.
    starts: [u8; NATIVE_SLOTS],
}

impl Bounds {
    /// Takes fewer than 256.
    pub fn new(finite: &[f64]) -> Self {
        let mut starts = [0; NATIVE_SLOTS];
        for &bound in finite {
            starts[native_slot(bound) + 1..].iter_mut().for_each(|start| *start += 1);
        }
        Self { bounds: [finite, &[f64::INFINITY]].concat().into(), starts }
    }

    /// With `+Inf`.
    pub fn all(&self) -> &[f64] {
        &self.bounds
    }

    #[inline]
    pub fn bucket(&self, value: f64) -> Bucket {
        let native = native_slot(value);
        let mut classic = usize::from(self.starts[native]);
        while self.bounds[classic] < value {
            classic += 1;
        }
        Bucket { native: native as u16, classic: classic as u8 }
    }
}

/// `ONE + ceil(8 log2 value)`, read from the value's bits.
#[inline]
fn native_slot(value: f64) -> usize {
    let bits = value.max(ZERO_THRESHOLD).to_bits() - ZERO_THRESHOLD.to_bits();
    let (octave, fraction) = ((bits >> FRACTION_BITS) as usize, bits & ((1 << FRACTION_BITS) - 1));
    let (below, next) = SIXTEENTHS[(fraction >> (FRACTION_BITS - 4)) as usize];
    ((octave << SCHEMA) + below + usize::from(fraction > next)).min(NATIVE_SLOTS - 1)
}
