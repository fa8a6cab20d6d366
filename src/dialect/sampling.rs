//! The weight that a probabilistic sampler leaves in `tracestate`.

/// A threshold can claim 2^56 turns. Past one in a million it is a mistake, and would swamp every counter.
const HEAVIEST: f64 = 1e6;

/// How many spans this one stands for, if `ot=th:` says more than one.
#[inline]
pub fn weight(trace_state: &[u8]) -> Option<f64> {
    if trace_state.is_empty() {
        return None;
    }
    let ours = trace_state.split(|&byte| byte == b',').find_map(|entry| entry.trim_ascii().strip_prefix(b"ot="))?;
    let digits = ours.split(|&byte| byte == b';').find_map(|pair| pair.strip_prefix(b"th:"))?;
    if digits.len() > 14 || !digits.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    let threshold = u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()? << (4 * (14 - digits.len()));
    let all = 1_u64 << 56;
    (threshold > 0).then(|| (all as f64 / (all - threshold) as f64).min(HEAVIEST))
}

#[cfg(test)]
mod tests {
    use super::weight;

    #[test]
    fn a_threshold_gives_the_adjusted_count() {
        assert_eq!(weight(b"ot=th:8"), Some(2.0));
        assert_eq!(weight(b"vendor=x, ot=rv:123456789abcde;th:c"), Some(4.0));
        assert_eq!(weight(b"ot=th:4"), Some(4.0 / 3.0));
        assert_eq!(weight(b"ot=th:ffffffffffffff"), Some(1e6));
    }

    #[test]
    fn anything_else_has_no_weight() {
        for state in ["", "ot=th:0", "ot=th:", "ot=th:+8", "ot=th:800000000000000", "bot=th:8", "ot=p:2"] {
            assert_eq!(weight(state.as_bytes()), None, "{state}");
        }
    }
}
