//! JavaScript writes half a character, such as `"\ud83d"`, for a string that was cut inside an emoji. The parser
//! refuses that, even in a string that it only skips.

const ESCAPE_LENGTH: usize = 6;

/// Overwrites each lone surrogate with the replacement character, which is as long, and says if there were any.
///
/// `json` must start outside a string. It may end anywhere: a half whose partner may yet follow is left alone.
pub fn mend_surrogates(json: &mut [u8]) -> bool {
    let (mut at, mut mended) = (0, false);
    while let Some(gap) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += gap;
        let Some(unit @ 0xd800..0xe000) = code_unit(&json[at..]) else {
            at += 2;
            continue;
        };
        let rest = &json[at + ESCAPE_LENGTH..];
        let may_pair = rest.len() < ESCAPE_LENGTH && rest.iter().zip(br"\u").all(|(byte, wanted)| byte == wanted);
        if unit < 0xdc00 && (may_pair || matches!(code_unit(rest), Some(0xdc00..0xe000))) {
            at += 2 * ESCAPE_LENGTH;
        } else {
            json[at..][..ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
            mended = true;
        }
    }
    mended
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    super::scalar::unhex(escape.strip_prefix(br"\u")?.get(..4)?).map(u16::from_be_bytes)
}
