//! Trace files as users have them, streamed as protobuf requests of a bounded size.

mod error;
mod format;
mod input;
mod jaeger;
mod json;
mod outbox;
mod protobuf;
mod stream;
#[cfg(test)]
mod tests;

use std::{
    fs::File,
    io::{self, BufReader},
    path::Path,
};

pub use error::{Cause, FileError};
use outbox::Outbox;

use crate::otlp::{DecodeError, Decoded, Keys};

/// What became of a file's spans.
pub type Loaded = Decoded;

/// Reads a trace file, or standard input for `-`, and has `each` decode its spans a request at a time.
///
/// Attributes that are not among `keys` may be left out.
///
/// # Errors
/// If the file cannot be read to its end or has no valid span. Whatever could be read has been handed on.
pub fn read(
    path: &Path,
    keys: &Keys,
    mut each: impl FnMut(&[u8]) -> Result<Decoded, DecodeError>,
) -> Result<Loaded, FileError> {
    let mut outbox = Outbox::new(keys, &mut each);
    let (name, outcome) = if path == Path::new("-") {
        ("standard input".to_owned(), format::read(&mut io::stdin().lock(), &mut outbox))
    } else {
        let file = File::open(path).map_err(Cause::from);
        (path.display().to_string(), file.and_then(|file| format::read(&mut BufReader::new(file), &mut outbox)))
    };
    let flushed = outbox.end_resource();
    let Outbox { loaded, foreign_key, .. } = outbox;
    let cause = match (outcome.and(flushed), &loaded.first_problem, foreign_key) {
        (Err(cause), ..) => cause,
        _ if loaded.spans > 0 => return Ok(loaded),
        (_, Some(first), _) => Cause::AllRejected { count: loaded.rejected, first: first.clone() },
        (_, _, Some(key)) => Cause::OtherJson { key },
        _ => Cause::NoSpans,
    };
    Err(FileError { name, cause: Box::new(cause), loaded })
}
