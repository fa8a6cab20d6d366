//! Numbers and ids in every spelling that senders use.

use std::str::FromStr;

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT},
};

pub fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// A whole number that fits `T`, also as `5.0` or `1.7e18`.
pub fn integer<T: FromStr + TryFrom<i128>>(text: &[u8]) -> Option<T> {
    parse(text).or_else(|| {
        let number = parse::<f64>(text).filter(|number| number.fract() == 0.0)?;
        T::try_from(number as i128).ok()
    })
}

pub fn span_kind(text: &[u8]) -> Option<i32> {
    enumerated(text, "SPAN_KIND_", &["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"])
}

pub fn status_code(text: &[u8]) -> Option<i32> {
    enumerated(text, "STATUS_CODE_", &["UNSET", "OK", "ERROR"])
}

/// A number, or the index of one of `names`, which may have `prefix` and any case.
fn enumerated(text: &[u8], prefix: &str, names: &[&str]) -> Option<i32> {
    integer(text).or_else(|| {
        let name = text.strip_prefix(prefix.as_bytes()).unwrap_or(text);
        names.iter().zip(0..).find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name)).map(|(_, index)| index)
    })
}

/// Exactly `N` bytes, in hexadecimal as OTLP says or in base64 as protobuf's own JSON has them.
pub fn id<const N: usize>(text: &[u8]) -> Option<[u8; N]> {
    unhex(text).or_else(|| base64(text)?.try_into().ok())
}

pub fn base64(text: &[u8]) -> Option<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(text).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(text)).ok()
}

/// Exactly `N` bytes from hexadecimal digits of either case.
pub fn unhex<const N: usize>(text: &[u8]) -> Option<[u8; N]> {
    /// Digits and letters alternate at random in an id, so a table beats a branch.
    const DIGITS: [u8; 256] = {
        let (mut table, mut byte) = ([u8::MAX; 256], 0);
        while byte < table.len() {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                table[byte] = digit as u8;
            }
            byte += 1;
        }
        table
    };
    if text.len() != 2 * N {
        return None;
    }
    let mut all = 0;
    let bytes = std::array::from_fn(|index| {
        let (high, low) = (DIGITS[usize::from(text[2 * index])], DIGITS[usize::from(text[2 * index + 1])]);
        all |= high | low;
        high << 4 | low
    });
    (all < 16).then_some(bytes)
}
