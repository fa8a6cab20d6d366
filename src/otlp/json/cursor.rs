//! A place in JSON text, from which values are pulled.
//!
//! OTLP's JSON is mostly short keys and words, which need no parsing and are taken as they stand. Everything else goes
//! to the parser, which also finds all errors of syntax.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};

use super::{Cause, Flaw};

pub(super) type Result<T> = std::result::Result<T, Box<Flaw>>;

/// The parser is the quicker on strings longer than this many words of eight bytes.
const SHORT_WORDS: usize = 8;

/// As in protobuf's JSON, a field or an item that is `null` is absent.
pub struct Cursor<'j> {
    json: &'j [u8],
    rest: &'j [u8],
    /// Where the parser unescapes strings.
    tape: Vec<u8>,
}

/// A copy marks a place. It has no use for the last string that was unescaped, which may be a whole prompt.
impl Clone for Cursor<'_> {
    fn clone(&self) -> Self {
        Self { tape: Vec::new(), ..*self }
    }
}

impl<'j> Cursor<'j> {
    pub fn new(json: &'j [u8]) -> Self {
        Self { json, rest: json, tape: Vec::new() }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.json.len() - self.rest.len()
    }

    pub(super) fn json(&self) -> &'j [u8] {
        self.json
    }

    /// Has the parser read on from here.
    #[inline(never)]
    fn parse<T>(&mut self, read: impl FnOnce(&mut Jiter<'j>) -> std::result::Result<T, JiterError>) -> Result<T> {
        // Python writes NaN and Infinity bare.
        let mut parser = Jiter::with_tape(self.rest, std::mem::take(&mut self.tape)).with_allow_inf_nan();
        let outcome = read(&mut parser).map_err(|error| Flaw::of_parser(error, self.offset()));
        self.rest = self.rest.get(parser.current_index()..).unwrap_or_default();
        self.tape = parser.into_tape();
        outcome
    }

    /// The first byte of the next value.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8> {
        loop {
            match self.rest {
                [first @ b'!'..=u8::MAX, ..] => return Ok(*first),
                [b' ' | b'\n', rest @ ..] => self.rest = rest,
                _ => return self.parse(|parser| Ok(parser.peek()?.into_inner())),
            }
        }
    }

    /// Passes over a value without unescaping or copying it.
    pub fn skip(&mut self) -> Result<()> {
        self.parse(Jiter::next_skip)
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.parse(Jiter::finish)
    }

    #[cold]
    pub fn flaw(&self, cause: Cause) -> Box<Flaw> {
        Box::new(Flaw { offset: self.offset(), cause })
    }

    #[cold]
    pub fn expected(&self, what: &'static str) -> Box<Flaw> {
        self.flaw(Cause::Expected { what, field: None })
    }

    /// Calls `field` with each key of an object, to read or skip its value.
    #[inline(always)]
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, &'j [u8]) -> Result<()>) -> Result<()> {
        if self.peek()? != b'{' {
            return Err(self.expected("an object"));
        }
        let mut separator = b'{';
        while let Some(key) = self.key_after(separator)? {
            match self.peek()? {
                b'n' => self.skip()?,
                _ => field(self, key).map_err(|flaw| flaw.within(key))?,
            }
            separator = b',';
        }
        Ok(())
    }

    /// Reads up to the next value of an object, or past its end.
    #[inline(always)]
    fn key_after(&mut self, separator: u8) -> Result<Option<&'j [u8]>> {
        match self.rest {
            [b'}', rest @ ..] => {
                self.rest = rest;
                return Ok(None);
            }
            [first, rest @ ..] if *first == separator => {
                if let Some((key, [b':', rest @ ..])) = short_string(rest.strip_prefix(b" ").unwrap_or(rest)) {
                    self.rest = rest;
                    return Ok(Some(key));
                }
            }
            _ => {}
        }
        let json = self.json;
        self.parse(|parser| {
            let key = if separator == b'{' { parser.next_object_bytes() } else { parser.next_key_bytes() };
            Ok(key?.map(|key| part_of(json, key)))
        })
    }

    /// Calls `item` to read or skip each item of an array.
    #[inline]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.peek()? != b'[' {
            return Err(self.expected("an array"));
        }
        let mut next = self.parse(Jiter::known_array)?;
        while let Some(peek) = next {
            match peek.into_inner() {
                b'n' => self.skip()?,
                _ => item(self)?,
            }
            next = self.parse(Jiter::array_step)?;
        }
        Ok(())
    }

    /// Hands a string to `take`, unescaped and as valid UTF-8.
    #[inline(always)]
    pub fn text<T>(&mut self, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        const NOT_UTF8: JiterErrorType = JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint);
        if self.peek()? != b'"' {
            return Err(self.expected("a string"));
        }
        if let Some((text, rest)) = short_string(self.rest) {
            self.rest = rest;
            return Ok(take(text));
        }
        self.parse(|parser| match parser.known_str() {
            Ok(text) => Ok(take(text.as_bytes())),
            Err(JiterError { error_type, .. }) if error_type == NOT_UTF8 => {
                let mended = format!("\"{}\"", String::from_utf8_lossy(parser.known_bytes()?));
                Ok(take(Jiter::new(mended.as_bytes()).next_str()?.as_bytes()))
            }
            Err(error) => Err(error),
        })
    }

    /// Hands `parse` a string's content, or a number or truth value as it is written. `what` says what it accepts.
    #[inline]
    pub fn scalar<T>(&mut self, what: &'static str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        let first = self.peek()?;
        let offset = self.offset();
        let value = match first {
            b'"' => self.text(parse)?,
            b'{' | b'[' => None,
            _ => {
                self.parse(|parser| {
                    if first.is_ascii_digit() { parser.next_number_bytes().map(drop) } else { parser.next_skip() }
                })?;
                let written = &self.json[offset..self.offset()];
                // A number that reaches the end of the text may have more digits.
                self.peek()?;
                parse(written)
            }
        };
        value.ok_or_else(|| Box::new(Flaw { offset, cause: Cause::Expected { what, field: None } }))
    }
}

/// The content of a short string of ASCII without escapes, and what follows it, if `json` starts with one.
#[inline(always)]
fn short_string(json: &[u8]) -> Option<(&[u8], &[u8])> {
    let each = |byte: u8| u64::from_ne_bytes([byte; 8]);
    let inside = json.strip_prefix(b"\"")?;
    for (index, &word) in inside.as_chunks().0.iter().take(SHORT_WORDS).enumerate() {
        // Subtracting sets the top bit of the first byte that is a quote, a backslash or a control character.
        let word = u64::from_le_bytes(word);
        let equal_to = |byte| (word ^ each(byte)).wrapping_sub(each(1));
        let stops = (equal_to(b'"') | equal_to(b'\\') | word.wrapping_sub(each(b' ')) | word) & each(0x80);
        if stops != 0 {
            let (content, after) = inside.split_at(8 * index + stops.trailing_zeros() as usize / 8);
            return Some((content, after.strip_prefix(b"\"")?));
        }
    }
    None
}

/// `part` with the lifetime of the text that it lies in. The parser lends it only until its next call.
fn part_of<'j>(json: &'j [u8], part: &[u8]) -> &'j [u8] {
    &json[part.as_ptr().addr() - json.as_ptr().addr()..][..part.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_taken_as_it_stands_only_if_the_parser_would_give_the_same() {
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (1..20).map(move |at| (byte, at))) {
            let mut json = *b"\"twenty letters or so\",        ";
            json[at] = byte;
            let mut parser = Jiter::new(&json);
            let parsed = parser.next_str().ok().map(|text| text.as_bytes().to_vec()).filter(|_| byte != b'\\');
            let expected = parsed.map(|text| (text, &json[parser.current_index()..]));
            assert_eq!(short_string(&json).map(|(text, rest)| (text.to_vec(), rest)), expected, "{byte} at {at}");
        }
    }
}
