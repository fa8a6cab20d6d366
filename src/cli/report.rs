//! `report`.

use std::{io, path::PathBuf};

use super::Failure;
use crate::{
    config::{self, Config, Flags},
    files,
    pipeline::Offline,
    report::{self, Format},
    turn::Turn,
};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// A TOML file of settings, for its prices and rules
    #[arg(long = "config.file", value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// Trace files, or - for standard input. One trace may be spread over several
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let config = config::load(Config::default(), &Flags { file: options.config_file.clone(), ..Flags::default() })?;
    let reader = config.reader();
    let mut offline = Offline::new(&config, &reader);
    let (mut failures, mut has_spans) = (Vec::new(), false);
    for path in &options.files {
        let loaded = files::read(path, reader.keys(), |request| {
            offline.add(request).inspect(|added| has_spans |= added.spans > 0)
        });
        match loaded {
            Ok(loaded) => {
                if let Some(problem) = loaded.first_problem {
                    eprintln!(
                        "warning: {}: {} malformed spans were left out; the first is {problem}",
                        path.display(),
                        loaded.rejected
                    );
                }
            }
            Err(failure) => failures.push(failure.to_string()),
        }
    }
    // One bad file does not cost the report on the others.
    if has_spans {
        write(options.format, &offline.finish())?;
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\nerror: ").into()) }
}

fn write(format: Format, turns: &[Turn]) -> io::Result<()> {
    match report::write(format, turns, &mut io::stdout().lock()) {
        // As in `report | head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
