//! Turns as people and programs read them: text for a terminal, JSON, and a page.

mod budget;
mod json;
mod plain;
mod whole;

use std::io::{self, BufWriter, Write};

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
    let report = Report::new(turns);
    let mut out = BufWriter::with_capacity(1 << 16, out as &mut dyn Write);
    match format {
        Format::Json => json::write(&report, &mut out)?,
        Format::Text | Format::Html => return Err(io::ErrorKind::Unsupported.into()),
    }
    out.flush()
}
