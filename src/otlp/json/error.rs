//! What is wrong with some JSON, and where.

use jiter::{JiterError, JiterErrorType, JsonErrorType};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {cause}", place.line, place.column)]
pub struct JsonError {
    pub place: Place,
    pub cause: Cause,
}

/// No cause quotes the input, which may be a prompt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("the JSON is cut short")]
    CutShort,
    #[error("invalid JSON: {0}")]
    Syntax(JiterErrorType),
    #[error("invalid JSON: an incomplete \\u escape")]
    LoneSurrogate,
    #[error("values are nested too deeply")]
    TooDeep,
    #[error("expected {what}{}", field.as_ref().map(|name| format!(" for `{name}`")).unwrap_or_default())]
    Expected { what: &'static str, field: Option<String> },
}

impl Cause {
    pub fn trailing_comma() -> Self {
        Self::Syntax(JiterErrorType::JsonError(JsonErrorType::TrailingComma))
    }
}

/// A line and a column in bytes, both counted from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it starts here.
    pub fn after(self, text: &[u8]) -> Self {
        match memchr::memrchr(b'\n', text) {
            Some(last) => {
                Self { line: self.line + memchr::memchr_iter(b'\n', text).count(), column: text.len() - last }
            }
            None => Self { column: self.column + text.len(), ..self },
        }
    }
}

/// An error that knows only its offset. Counting lines takes a pass over the text, so it waits until one is shown.
#[derive(Debug)]
pub struct Flaw {
    pub offset: usize,
    pub cause: Cause,
}

impl Flaw {
    /// `json` is the text that the offset refers to, and `origin` its place.
    pub fn locate(self, json: &[u8], origin: Place) -> JsonError {
        JsonError { place: origin.after(&json[..self.offset.min(json.len())]), cause: self.cause }
    }

    /// Names the field that has the wrong kind of value, unless one further in is named. `key` must be a known one.
    #[cold]
    pub fn within(mut self: Box<Self>, key: &[u8]) -> Box<Self> {
        if let Cause::Expected { field: field @ None, .. } = &mut self.cause {
            *field = Some(String::from_utf8_lossy(key).into_owned());
        }
        self
    }

    /// Whether the text may still be JSON, so that the value can be skipped and the rest be read.
    pub fn spares_the_rest(&self) -> bool {
        matches!(self.cause, Cause::Expected { .. } | Cause::TooDeep)
    }

    /// `start` is the offset at which the parser began.
    #[cold]
    pub(super) fn of_parser(error: JiterError, start: usize) -> Box<Self> {
        use JsonErrorType::*;
        let cause = match error.error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue,
            ) => Cause::CutShort,
            JiterErrorType::JsonError(LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape) => {
                Cause::LoneSurrogate
            }
            JiterErrorType::JsonError(RecursionLimitExceeded) => Cause::TooDeep,
            other => Cause::Syntax(other),
        };
        Box::new(Flaw { offset: start + error.index, cause })
    }
}
