//! `report`.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use super::Failure;
use crate::{
    config::{self, Config, Flags},
    files,
    id::TraceId,
    pipeline::Offline,
    report::{self, Format},
    turn::Turn,
    web::{self, BaseUrl},
};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// A TOML file of settings, for its prices and rules
    #[arg(long = "config.file", value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// Read from the history of the exporter at this web address, such as http://localhost:4319
    #[arg(long, value_name = "URL", conflicts_with = "config_file")]
    exporter: Option<BaseUrl>,
    /// A file that holds the exporter's token
    #[arg(long, value_name = "FILE", requires = "exporter")]
    token_file: Option<PathBuf>,
    /// Trace files, or - for standard input. One trace may be spread over several. With --exporter, trace ids
    #[arg(value_name = "FILE|TRACE_ID", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<(), Failure> {
    match &options.exporter {
        Some(url) => from_exporter(url, options),
        None => from_files(options),
    }
}

fn from_exporter(url: &BaseUrl, options: &Options) -> Result<(), Failure> {
    let ids = options
        .files
        .iter()
        .map(|id| id.to_string_lossy().parse().map_err(|cause| format!("{}: with --exporter, {cause}", id.display())));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut turns = Vec::new();
    for id in ids.collect::<Result<BTreeSet<_>, _>>()? {
        let fetched = runtime.block_on(web::fetch(url, id, options.token_file.as_deref()));
        let stored = fetched.map_err(|cause| format!("{url}: {cause}"))?;
        if stored.omitted > 0 {
            eprintln!(
                "warning: trace {id} is too long to fetch whole, and {} of its turns are left out",
                stored.omitted
            );
        }
        turns.extend(stored.turns);
    }
    Ok(write(options.format, &turns)?)
}

fn from_files(options: &Options) -> Result<(), Failure> {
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
            Err(failure) if is_trace_id(path) => {
                failures.push(format!("{failure}; for a trace id, add --exporter URL"))
            }
            Err(failure) => failures.push(failure.to_string()),
        }
    }
    // One bad file does not cost the report on the others.
    if has_spans {
        // Freeing them one by one, just before the process ends, would take a twentieth of the time.
        write(options.format, offline.finish().leak())?;
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\nerror: ").into()) }
}

fn is_trace_id(argument: &Path) -> bool {
    !argument.exists() && argument.to_str().is_some_and(|text| text.len() >= 16 && text.parse::<TraceId>().is_ok())
}

fn write(format: Format, turns: &[Turn]) -> io::Result<()> {
    match report::write(format, turns, &mut io::stdout().lock()) {
        // As in `report | head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
