//! A place in JSON text, from which values are pulled.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::{Cause, Flaw};

pub(super) type Result<T> = std::result::Result<T, Box<Flaw>>;

/// As in protobuf's JSON, a field or an item that is `null` is absent.
#[derive(Clone)]
pub struct Cursor<'j> {
    json: &'j [u8],
    parser: Jiter<'j>,
}

impl<'j> Cursor<'j> {
    pub fn new(json: &'j [u8]) -> Self {
        // Python writes NaN and Infinity bare.
        Self { json, parser: Jiter::new(json).with_allow_inf_nan() }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.parser.current_index()
    }

    pub(super) fn json(&self) -> &'j [u8] {
        self.json
    }

    /// The first byte of the next value.
    #[inline]
    pub fn peek(&mut self) -> Result<u8> {
        Ok(self.parser.peek()?.into_inner())
    }

    /// Passes over a value without unescaping or copying it.
    #[inline]
    pub fn skip(&mut self) -> Result<()> {
        Ok(self.parser.next_skip()?)
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        Ok(self.parser.finish()?)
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
    #[inline]
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, &'j [u8]) -> Result<()>) -> Result<()> {
        if self.peek()? != b'{' {
            return Err(self.expected("an object"));
        }
        let json = self.json;
        let mut next = self.parser.next_object_bytes()?.map(|key| part_of(json, key));
        while let Some(key) = next {
            match self.parser.peek()? {
                Peek::Null => self.parser.known_null()?,
                _ => field(self, key).map_err(|flaw| flaw.within(key))?,
            }
            next = self.parser.next_key_bytes()?.map(|key| part_of(json, key));
        }
        Ok(())
    }

    /// Calls `item` to read or skip each item of an array.
    #[inline]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.peek()? != b'[' {
            return Err(self.expected("an array"));
        }
        let mut next = self.parser.known_array()?;
        while let Some(peek) = next {
            match peek {
                Peek::Null => self.parser.known_null()?,
                _ => item(self)?,
            }
            next = self.parser.array_step()?;
        }
        Ok(())
    }

    /// Hands a string to `take`, unescaped and as valid UTF-8.
    #[inline]
    pub fn text<T>(&mut self, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        const NOT_UTF8: JiterErrorType = JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint);
        if self.peek()? != b'"' {
            return Err(self.expected("a string"));
        }
        match self.parser.known_str() {
            Ok(text) => Ok(take(text.as_bytes())),
            Err(JiterError { error_type, .. }) if error_type == NOT_UTF8 => {
                let mended = format!("\"{}\"", String::from_utf8_lossy(self.parser.known_bytes()?));
                Ok(take(Jiter::new(mended.as_bytes()).next_str()?.as_bytes()))
            }
            Err(error) => Err(error.into()),
        }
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
                self.skip()?;
                // A number that reaches the end of the text may have more digits.
                self.peek()?;
                parse(self.json[offset..self.offset()].trim_ascii_end())
            }
        };
        value.ok_or_else(|| Box::new(Flaw { offset, cause: Cause::Expected { what, field: None } }))
    }
}

/// `part` with the lifetime of the text that it lies in. The parser lends it only until its next call.
#[inline]
fn part_of<'j>(json: &'j [u8], part: &[u8]) -> &'j [u8] {
    &json[part.as_ptr().addr() - json.as_ptr().addr()..][..part.len()]
}
