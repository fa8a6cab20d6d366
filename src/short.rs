//! Comparing and hashing keys and names, which are so short that a call to a library costs more than the work.

/// Two overlapping loads cover each length up to 32.
#[inline(always)]
pub fn equal(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn at_both_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    a.len() == b.len()
        && match a.len() {
            16..=32 => at_both_ends::<16>(a, b),
            8..16 => at_both_ends::<8>(a, b),
            4..8 => at_both_ends::<4>(a, b),
            0 => true,
            _ => a == b,
        }
}

/// Mixes the length with the first and last bytes. It has no secret, so it is only for tables in which collisions cannot
/// pile up: those that senders cannot add to, and caches with one entry to a slot.
#[inline(always)]
pub fn hash(bytes: &[u8]) -> usize {
    let sample = if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from_le_bytes(first).rotate_left(29) ^ u64::from_le_bytes(last)
    } else {
        little_endian(bytes)
    };
    let product = u128::from(sample.wrapping_add(bytes.len() as u64)) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) as u32 ^ (product >> 32) as u32) as usize
}

/// The number in up to eight bytes, read without a loop.
#[inline(always)]
pub fn little_endian(bytes: &[u8]) -> u64 {
    let placed = |value: u32, at: usize| u64::from(value).wrapping_shl(8 * at as u32);
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return placed(u32::from_le_bytes(first), 0) | placed(u32::from_le_bytes(last), bytes.len() - 4);
    }
    let Some(last) = bytes.len().checked_sub(1) else { return 0 };
    [0, bytes.len() / 2, last].into_iter().fold(0, |value, at| value | placed(bytes[at].into(), at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_found_at_any_place_and_length() {
        for length in 0..40 {
            let same: Vec<u8> = (0..length).collect();
            assert!(equal(&same, &same.clone()) && !equal(&same, &[&same[..], &[0]].concat()));
            for at in 0..same.len() {
                let mut other = same.clone();
                other[at] ^= 0x80;
                assert!(!equal(&same, &other), "{at} of {length}");
            }
        }
    }

    #[test]
    fn numbers_of_every_length_are_read() {
        for length in 0..=8 {
            let mut whole = [0; 8];
            whole[..length].copy_from_slice(&[0x81, 2, 0x43, 4, 0x25, 6, 0x17, 0xf8][..length]);
            assert_eq!(little_endian(&whole[..length]), u64::from_le_bytes(whole));
        }
    }
}
