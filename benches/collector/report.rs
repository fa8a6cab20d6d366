//! `report` on a large file, and on one large trace.

use std::{
    fs::File,
    io::{Seek, Write},
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    trace::v1::{ResourceSpans, ScopeSpans, Span},
};
use prost::Message;
use serde::{Deserialize, de::IgnoredAny};
use tempfile::NamedTempFile;

use crate::{
    Bench,
    common::{
        MIB,
        client::Wire,
        load::{Faults, Sender},
        process::Process,
        recording::{Recording, Shape, times},
    },
    row,
};

pub const ROWS: [&str; 6] = [
    "report-json",
    "report-protobuf",
    "report-lean-json",
    "report-lean-protobuf",
    "report-large-spans",
    "report-one-trace",
];

#[derive(Deserialize)]
struct Report {
    turns: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    complete: bool,
    steps: Vec<IgnoredAny>,
}

struct Run {
    seconds: f64,
    usage: String,
    turns: Vec<Turn>,
}

pub fn run(bench: &Bench) {
    for name in ROWS.into_iter().filter(|name| bench.wants(name)) {
        match name {
            "report-json" => large_file(bench, name, Shape::Prompts, Wire::Json),
            "report-protobuf" => large_file(bench, name, Shape::Prompts, Wire::Protobuf),
            "report-lean-json" => large_file(bench, name, Shape::Lean, Wire::Json),
            "report-lean-protobuf" => large_file(bench, name, Shape::Lean, Wire::Protobuf),
            "report-large-spans" => large_file(bench, name, Shape::Large, Wire::Json),
            _ => large_trace(bench, name),
        }
    }
}

/// The file is as the Collector's file exporter writes it: lines of JSON, or protobuf with a length before each.
fn large_file(bench: &Bench, name: &str, shape: Shape, wire: Wire) {
    let mut file = temporary();
    let (mut turns, mut number) = (0, 0);
    while file.stream_position().unwrap() < bench.scaled(1_000_000_000) {
        let (batch, burst) = if shape == Shape::Large { (64, 8) } else { (512, 256) };
        let mut sender = Sender::new(Recording::of(shape, number), number as u64, burst, Faults::default());
        while let Some(batch) = sender.batch(batch) {
            let request = wire.encode(batch.protobuf);
            let length = (request.len() as u32).to_be_bytes();
            let parts: [&[u8]; 2] = if wire == Wire::Json { [&request, b"\n"] } else { [&length, &request] };
            file.write_all(&parts.concat()).unwrap();
        }
        (turns, number) = (turns + burst, number + 1);
    }
    let megabytes = file.stream_position().unwrap() as f64 / 1e6;
    let run = report(bench, file.path());
    assert_eq!(run.turns.iter().filter(|turn| turn.complete).count() as u64, turns, "complete turns");
    let format = if wire == Wire::Json { "JSON" } else { "protobuf" };
    row(&[
        name,
        &format!("`report` on {megabytes:.0} MB of {format}, {shape}, {turns} turns"),
        &format!("{:.0} MB/s; {}", megabytes / run.seconds, run.usage),
        "–",
        "300 MB/s; memory independent of prompt size",
    ]);
}

/// One recorded turn whose steps repeat under its root.
fn large_trace(bench: &Bench, name: &str) {
    let recording = Recording::read("otel-openai-agents");
    let mut steps: Vec<Span> = recording.spans.into_iter().map(|(_, span)| span).collect();
    let mut root = steps.pop().unwrap();
    steps.retain(|span| span.name.starts_with("chat") || span.name.starts_with("execute_tool"));
    let count = bench.scaled(100_000) as usize;
    let (epoch, round) = (1_800_000_000_000_000_000, root.end_time_unix_nano / 8);
    let mut spans = Vec::new();
    for (index, mut span) in steps.iter().cycle().take(count - 1).cloned().enumerate() {
        // Eight times as fast, so that the turn fits in a few hours.
        times(&mut span).for_each(|time| *time = epoch + (index / steps.len()) as u64 * round + *time / 8);
        span.attributes.retain(|attribute| attribute.key != "gen_ai.response.id");
        spans.push(Span {
            span_id: (index as u64 + 1).to_be_bytes().into(),
            parent_span_id: root.span_id.clone(),
            ..span
        });
    }
    (root.start_time_unix_nano, root.end_time_unix_nano) = (epoch, epoch + count.div_ceil(steps.len()) as u64 * round);
    spans.push(root);
    let scope_spans = vec![ScopeSpans { spans, ..ScopeSpans::default() }];
    let resource_spans = vec![ResourceSpans { resource: Some(recording.resource), scope_spans, ..Default::default() }];
    let mut file = temporary();
    file.write_all(&ExportTraceServiceRequest { resource_spans }.encode_to_vec()).unwrap();

    let run = report(bench, file.path());
    assert_eq!(run.turns.iter().map(|turn| (turn.complete, turn.steps.len())).collect::<Vec<_>>(), [(true, count - 1)]);
    let figures = format!("{:.2} s; {}", run.seconds, run.usage);
    row(&[name, &format!("`report` on one trace of {count} spans"), &figures, "–", "1 s"]);
}

/// Times the text report, and then reads the JSON one to see that nothing was skipped.
fn report(bench: &Bench, file: &Path) -> Run {
    let command = |format| {
        let mut command = Command::new(&bench.subject.exporter);
        command.args(["report", "--format", format]).arg(file).stderr(Stdio::inherit());
        command
    };
    File::open(file).unwrap().sync_all().unwrap();
    let (began, before) = (Instant::now(), Process::this().children_cpu_seconds());
    let mut child = command("text").stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0;
    while let Some(bytes) = Process(child.id()).peak_resident_bytes() {
        peak = bytes;
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    let (seconds, cpu) = (began.elapsed().as_secs_f64(), Process::this().children_cpu_seconds() - before);
    let Report { turns } = serde_json::from_slice(&command("json").output().unwrap().stdout).unwrap();
    Run { seconds, usage: format!("{cpu:.2} CPU-seconds, {:.0} MiB at most", peak / MIB), turns }
}

fn temporary() -> NamedTempFile {
    NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}
