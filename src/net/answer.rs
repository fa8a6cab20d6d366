//! A scrape or a page that has been written, and waits compressed for its reader.

use std::{
    convert::Infallible,
    io::{self, BufWriter, Cursor, Read, Write},
};

use axum::extract::FromRequestParts;
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use http::{header, request::Parts};

use super::{Hangup, header_list, offers};

/// The compressor is slow on small writes.
const WRITE_BUFFER: usize = 32 << 10;

/// It is held as gzip whatever its reader accepts, which takes a tenth of the memory or less.
pub struct Answer {
    pub(super) content_type: &'static str,
    pub(super) gzip: Vec<u8>,
    pub(super) plain_length: u64,
    pub(super) when_sent: Option<Box<dyn FnOnce() + Send>>,
}

/// Who an answer is for.
#[derive(Default)]
pub struct Recipient {
    pub(super) accepts_gzip: bool,
    pub(super) hangup: Hangup,
}

impl Answer {
    pub fn write(content_type: &'static str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let compressor = Counting { inner: GzEncoder::new(Vec::new(), Compression::fast()), length: 0 };
        let mut out = BufWriter::with_capacity(WRITE_BUFFER, compressor);
        write(&mut out)?;
        let Counting { inner, length } = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        let mut gzip = inner.finish()?;
        gzip.shrink_to_fit();
        Ok(Self { content_type, gzip, plain_length: length, when_sent: None })
    }

    /// Has `act` called once the last byte has been handed to the connection.
    pub fn when_sent(self, act: impl FnOnce() + Send + 'static) -> Self {
        Self { when_sent: Some(Box::new(act)), ..self }
    }

    /// Its length and its bytes, as the recipient takes them.
    pub(super) fn content(self, recipient: &Recipient) -> (u64, Box<dyn Read + Send>) {
        match recipient.accepts_gzip {
            true => (self.gzip.len() as u64, Box::new(Cursor::new(self.gzip))),
            false => (self.plain_length, Box::new(GzDecoder::new(Cursor::new(self.gzip)))),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Recipient {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let encodings = header_list(&request.headers, header::ACCEPT_ENCODING);
        let accepts_gzip = offers(&encodings).any(|offer| offer.name == "gzip");
        Ok(Self { accepts_gzip, hangup: request.extensions.get().cloned().unwrap_or_default() })
    }
}

struct Counting<W> {
    inner: W,
    length: u64,
}

impl<W: Write> Write for Counting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&written| self.length += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
