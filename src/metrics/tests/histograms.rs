use std::{collections::BTreeMap, sync::LazyLock};

use proptest::prelude::*;

use crate::metrics::{
    buckets::{Bounds, ZERO_THRESHOLD},
    histogram::{Histogram, Weight},
};

/// Some share a native bucket, and some lie beyond all of them.
const FINITE: &[f64] = &[0.0, 1e-7, 0.1, 1.0, 2.0, 60.0, 61.0, 62.0, 1e9];
static BOUNDS: LazyLock<Bounds> = LazyLock::new(|| Bounds::new(FINITE));

fn observed(values: &[(f64, f64)]) -> Histogram {
    let mut histogram = Histogram::default();
    for &(value, weight) in values {
        histogram.observe(value, BOUNDS.bucket(value), Weight::new(weight));
    }
    histogram
}

/// Counts by native index, read back as Prometheus reads them.
fn native_buckets(histogram: &Histogram) -> BTreeMap<i32, i64> {
    let native = histogram.native();
    let (mut buckets, mut deltas, mut index, mut count) = (BTreeMap::new(), native.deltas.iter(), 0, 0);
    for (offset, length) in native.spans {
        index += offset;
        for _ in 0..length {
            count += deltas.next().unwrap();
            buckets.insert(index, count);
            index += 1;
        }
    }
    buckets
}

/// Values of every size, and many that fall exactly on a bound.
fn value() -> impl Strategy<Value = f64> {
    prop_oneof![
        (-24.0..19.0f64).prop_map(f64::exp2),
        (-22..19).prop_map(|power| 2f64.powi(power)),
        prop::sample::select(FINITE),
    ]
}

proptest! {
    #[test]
    fn classic_and_native_buckets_are_exact(values in prop::collection::vec(value(), 0..200)) {
        let histogram = observed(&values.iter().map(|&value| (value, 1.0)).collect::<Vec<_>>());
        let at_most = |bound: f64| values.iter().filter(|&&value| value <= bound).count() as u64;
        let mut cumulative = 0;
        for (bound, count) in histogram.classic(&BOUNDS) {
            cumulative += count;
            prop_assert_eq!(cumulative, at_most(bound));
        }
        let mut expected = BTreeMap::new();
        for value in values.iter().filter(|&&value| value > ZERO_THRESHOLD) {
            *expected.entry((value.log2() * 8.0).ceil().min(160.0) as i32).or_default() += 1;
        }
        prop_assert_eq!(native_buckets(&histogram), expected);
        prop_assert_eq!(histogram.native().zero_count, at_most(ZERO_THRESHOLD));
        prop_assert_eq!(histogram.sum, values.iter().sum::<f64>());
    }

    #[test]
    fn fractional_weights_keep_the_count_close_and_no_bucket_ever_falls(
        values in prop::collection::vec((value(), 1.0..4.0), 1..100),
    ) {
        let (mut histogram, mut weights) = (Histogram::default(), 0.0);
        for (value, weight) in values {
            let before = native_buckets(&histogram);
            histogram.observe(value, BOUNDS.bucket(value), Weight::new(weight));
            weights += weight;
            let after = native_buckets(&histogram);
            prop_assert!(before.iter().all(|(index, &count)| after[index] >= count));
            prop_assert!((histogram.count() as f64 - weights).abs() <= 0.5);
        }
    }

    #[test]
    fn two_histograms_together_equal_one_that_saw_everything(
        values in prop::collection::vec((value(), Just(3.0)), 0..100),
        at in any::<prop::sample::Index>(),
    ) {
        let (first, second) = values.split_at(at.index(values.len() + 1));
        let (mut joined, whole) = (observed(first), observed(&values));
        joined.absorb(&observed(second));
        prop_assert_eq!(joined.classic(&BOUNDS), whole.classic(&BOUNDS));
        prop_assert_eq!(native_buckets(&joined), native_buckets(&whole));
    }
}

#[test]
fn a_histogram_never_outgrows_the_room_kept_for_it() {
    let histogram = observed(&[(0.0, 1.0), (ZERO_THRESHOLD.next_up(), 1.0), (1e300, 1.0)]);
    assert!(histogram.heap_bytes() <= Histogram::most_heap_bytes(BOUNDS.all().len()));
    assert_eq!(native_buckets(&histogram), BTreeMap::from([(-159, 1), (160, 1)]));
}
