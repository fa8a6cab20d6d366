//! The report for programs. Its names are a public interface: add to them, never change them.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use strum::VariantArray;

use super::{
    budget::Budget,
    plain::is_steering,
    whole::{Report, Whole},
};
use crate::{
    id::{SpanId, TraceId},
    turn::{Cost, Gap, Nanos, Phase, StepStatus, StepType, Summary, Text, Tokens, TurnStatus},
};

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"{\"turns\":")?;
    write_list(report.turns.iter().map(TurnJson::new), out)?;
    out.write_all(b",\"standalone_steps\":")?;
    let mut written = 0;
    let standalone = report.standalone.iter().flat_map(|set| {
        let first = written;
        written += set.steps.len() as u32;
        (0..set.steps.len()).map(move |index| StandaloneJson {
            trace_id: set.trace_id,
            service_name: reported(&set.service),
            start_unix_ms: (Nanos(set.start_unix_nanos) + set.steps[index].start).millis(),
            step: StepJson::new(set, index, first),
        })
    });
    write_list(standalone, out)?;
    out.write_all(b"}\n")
}

/// One item a line, so that a huge report needs no memory here and still suits `grep`.
fn write_list(items: impl Iterator<Item: Serialize>, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, item) in items.enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        item.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, TerminalSafe))?;
    }
    out.write_all(b"]")
}

/// Also escapes the steering characters that JSON allows bare, since JSON is often read in a terminal.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|character| match is_steering(character) {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}

#[derive(Serialize)]
struct TurnJson<'a> {
    #[serde(serialize_with = "as_text")]
    trace_id: TraceId,
    #[serde(serialize_with = "as_text")]
    root_span_id: SpanId,
    service_name: Option<&'a str>,
    agent: Option<&'a str>,
    environment: Option<&'a str>,
    version: Option<&'a str>,
    conversation: Option<&'a str>,
    #[serde(serialize_with = "as_map")]
    labels: &'a [(Text, Text)],
    weight: f64,
    complete: bool,
    status: TurnStatus,
    start_unix_ms: f64,
    duration_ms: Option<f64>,
    unaccounted_ms: Option<f64>,
    slack_ms: Option<f64>,
    background_ms: Option<f64>,
    cost_usd: Option<f64>,
    instrumentation_gaps: Vec<Gap>,
    phases: Vec<PhaseJson>,
    #[serde(serialize_with = "as_steps")]
    steps: &'a Whole<'a>,
}

#[derive(Serialize)]
struct PhaseJson {
    phase: Phase,
    critical_path_ms: Option<f64>,
    unaccounted_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Serialize)]
struct StandaloneJson<'a> {
    #[serde(serialize_with = "as_text")]
    trace_id: TraceId,
    service_name: Option<&'a str>,
    start_unix_ms: f64,
    #[serde(flatten)]
    step: StepJson<'a>,
}

#[derive(Serialize)]
struct StepJson<'a> {
    #[serde(serialize_with = "as_text")]
    span_id: SpanId,
    step_type: StepType,
    name: &'a str,
    phase: Phase,
    status: &'static str,
    start_ms: f64,
    duration_ms: f64,
    critical_path_ms: Option<f64>,
    slack_ms: Option<f64>,
    saving_ms: Option<f64>,
    cost_usd: Option<f64>,
    #[serde(flatten)]
    model: Option<ModelJson<'a>>,
    #[serde(flatten)]
    tool: Option<ToolJson<'a>>,
    #[serde(flatten)]
    rare: RareJson<'a>,
}

#[derive(Serialize)]
struct ModelJson<'a> {
    model: Option<&'a str>,
    provider: Option<&'a str>,
    prefill_ms: Option<f64>,
    decode_ms: Option<f64>,
    thinking_ms: Option<f64>,
    queue_ms: Option<f64>,
    tokens: Tokens,
}

#[derive(Serialize)]
struct ToolJson<'a> {
    tool: &'a str,
    parallel: bool,
}

/// Most steps have none of these, so each is left out where it does not apply.
#[derive(Serialize)]
struct RareJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_kind: Option<StepStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_of: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    human_wait_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copies: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_code: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    external_latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    late: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a Summary>,
}

impl<'a> TurnJson<'a> {
    fn new(turn: &'a Whole<'a>) -> Self {
        let known = |time: Nanos| turn.is_complete().then(|| time.millis());
        let phases = Budget::of([&**turn]).rows().into_iter().map(|row| PhaseJson {
            phase: row.phase,
            critical_path_ms: known(row.time),
            unaccounted_ms: known(row.unaccounted),
            input_tokens: row.input_tokens,
            output_tokens: row.output_tokens,
            cost_usd: row.cost_usd(),
        });
        Self {
            trace_id: turn.trace_id,
            root_span_id: turn.root,
            service_name: reported(&turn.service),
            agent: reported(&turn.agent),
            environment: reported(&turn.environment),
            version: reported(&turn.version),
            conversation: reported(&turn.conversation),
            labels: &turn.labels,
            weight: turn.weight,
            complete: turn.is_complete(),
            status: turn.status,
            start_unix_ms: Nanos(turn.start_unix_nanos).millis(),
            duration_ms: known(turn.duration),
            unaccounted_ms: known(turn.unaccounted()),
            slack_ms: known(turn.slack),
            background_ms: known(turn.background),
            cost_usd: turn.cost_usd(),
            instrumentation_gaps: Gap::VARIANTS.iter().copied().filter(|&gap| turn.has(gap)).collect(),
            phases: phases.collect(),
            steps: turn,
        }
    }
}

impl<'a> StepJson<'a> {
    /// `first` is where the turn's steps begin in the list that they are written to.
    fn new(turn: &'a Whole, index: usize, first: u32) -> Self {
        let step = &turn.steps[index];
        let known = |time: Nanos| turn.weighed(index).then(|| time.millis());
        let if_any = |time: Nanos| (time > Nanos::ZERO).then(|| time.millis());
        let failed = step.status != StepStatus::Ok;
        let has_model =
            step.step_type == StepType::LlmCall || !step.model.is_empty() || step.tokens != Tokens::default();
        Self {
            span_id: step.span_id,
            step_type: step.step_type,
            name: &step.name,
            phase: step.phase,
            status: if failed { "error" } else { "ok" },
            start_ms: step.start.millis(),
            duration_ms: step.duration.millis(),
            critical_path_ms: known(step.critical_path),
            slack_ms: known(step.slack()),
            saving_ms: known(step.saving),
            cost_usd: step.cost.map(Cost::total),
            model: has_model.then(|| ModelJson {
                model: reported(&step.model),
                provider: reported(&step.provider),
                prefill_ms: step.split.map(|split| split.prefill.millis()),
                decode_ms: step.split.map(|split| split.decode.millis()),
                thinking_ms: step.split.and_then(|split| split.thinking).map(Nanos::millis),
                queue_ms: step.queue.map(Nanos::millis),
                tokens: step.tokens,
            }),
            tool: (step.step_type == StepType::ToolCall)
                .then(|| ToolJson { tool: &step.name, parallel: step.parallel }),
            rare: RareJson {
                parent: step.parent.map(|index| index + first),
                error_kind: failed.then_some(step.status),
                error_type: reported(&step.error_type),
                retries: (step.retries > 0).then_some(step.retries),
                retry_of: step.retry_of.map(|index| index + first),
                retry_ms: if_any(step.retry_time),
                human_wait_ms: if_any(step.human_wait),
                copies: (step.copies > 0).then_some(step.copies),
                status_code: step.status_code,
                timeout_ms: step.timeout.map(Nanos::millis),
                external_latency_ms: step.external_latency.map(Nanos::millis),
                late: turn.is_late(index).then_some(true),
                summary: step.summary.as_deref(),
            },
        }
    }
}

fn reported(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn as_map<S: Serializer>(pairs: &[(Text, Text)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, reported(value))))
}

fn as_steps<S: Serializer>(turn: &Whole, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq((0..turn.steps.len()).map(|index| StepJson::new(turn, index, 0)))
}
