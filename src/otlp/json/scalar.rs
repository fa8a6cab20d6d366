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
pub fn integer<T: TryFrom<i128>>(text: &[u8]) -> Option<T> {
    #[cold]
    fn any_spelling(text: &[u8]) -> Option<i128> {
        parse(text).or_else(|| parse::<f64>(text).filter(|number| number.fract() == 0.0).map(|number| number as i128))
    }
    atoi_simd::parse_pos::<u64, false>(text).ok().map(i128::from).or_else(|| any_spelling(text))?.try_into().ok()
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
    const_hex::decode_to_array(text).ok().filter(|_| text.len() == 2 * N)
}
