//! Turns as people and programs read them: text for a terminal, JSON, and a page.
//!
//! The sums and the advice are made once, as tables and sentences; `text` and `html` only lay them out.

mod budget;
mod digest;
mod headline;
pub(crate) mod html;
mod json;
mod lacks;
mod outline;
mod plain;
mod steps;
mod summary;
mod table;
mod text;
pub(crate) mod units;
mod whole;

use std::io::{self, BufWriter, Write};

pub(crate) use self::table::Tint;
use self::whole::Report;
use crate::turn::Turn;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Tables for a terminal
    #[default]
    Text,
    /// Every turn and step, for programs
    Json,
    /// One page that needs no other file
    Html,
}

/// Writes a report on `turns`. The output is buffered here, and flushed.
pub fn write(format: Format, turns: &[Turn], out: &mut impl Write) -> io::Result<()> {
    write_some(format, turns, 0, out)
}

/// The same, where `omitted` more turns of the trace were left out of `turns`. Only JSON says so.
pub fn write_some(format: Format, turns: &[Turn], omitted: u64, out: &mut impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out as &mut dyn Write);
    match format {
        Format::Text => text::write(&Report::new(turns), &mut out)?,
        Format::Json => json::write(&Report::new(turns), omitted, &mut out)?,
        Format::Html => out.write_all(html::page(turns, None).map_err(io::Error::other)?.as_bytes())?,
    }
    out.flush()
}
