//! The sentence that a turn opens with: its largest cost, and the lever that moves it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    table::Tint,
    units::{counted, ms, percent, quoted},
    whole::Whole,
};
use crate::turn::{Nanos, Phase, Segment, Step, StepStatus, StepType, Turn};

pub struct Headline {
    pub tint: Tint,
    pub cost: String,
    pub lever: String,
}

/// What a stretch of the path is blamed on. A gap is its own cause unless something says what filled it.
pub fn cause(part: &Segment) -> Tint {
    let explained = part.step.is_some() || matches!(part.phase, Phase::Retry | Phase::HumanWait);
    if part.step_type == StepType::Unaccounted && !explained { Tint::Unaccounted } else { Tint::of(part.phase) }
}

pub fn headline(turn: &Whole) -> Headline {
    let plain = |cost: &str, lever: &str| Headline { tint: Tint::Logic, cost: cost.into(), lever: lever.into() };
    if !turn.is_complete() {
        let lever = "check that its root span ends and is exported, and that all its spans reach one exporter";
        return plain("Spans of this turn are missing, so its wall clock and critical path are unknown", lever);
    }
    let Some((tint, time)) = largest(turn.path.iter().map(|part| (cause(part), part.duration))) else {
        return plain("This turn took no time", "check the start and end times of its spans");
    };
    let parts: Vec<&Segment> = turn.path.iter().filter(|part| cause(part) == tint).collect();
    let owners = outermost(turn);
    let owner = |part: &Segment| part.step.map(|step| &turn.steps[owners[step as usize]]);
    let leader = largest(parts.iter().filter_map(|part| Some((owner(part)?.identity(), part.duration))));
    let (subject, lever) = match tint {
        Tint::Prefill => ("Prefill", prefill_lever(turn, &parts, time)),
        Tint::Decode => ("Decode", decode_lever(turn, &parts, time)),
        Tint::Inference => ("Model calls", inference_lever(turn).into()),
        Tint::Tool => ("Tools", tool_lever(turn, leader.map(|(tool, _)| tool), time)),
        Tint::Retrieval => ("Retrieval", "cache it, fetch fewer documents, or start it earlier".into()),
        Tint::Retry => ("Failed calls and retries", "fix the failure, or shorten the time-out and back-off".into()),
        Tint::Human => ("Waiting for a person", "ask earlier, or approve safe actions in advance".into()),
        Tint::Logic => ("The agent's own code", "profile it, or move it off the request".into()),
        Tint::Unaccounted if turn.came_late(longest(&parts)) => {
            ("Work whose spans arrived late", "raise traces.settle, so that turns wait for them".into())
        }
        Tint::Unaccounted => ("Work that no span covers", gap_lever(turn, longest(&parts))),
    };
    let mut cost = format!("{subject} took {} of {} ({})", ms(time), ms(turn.duration), percent(time, turn.duration));
    // Calls that are named only after their agent are told apart by number.
    let culprit = match leader {
        Some(((kind, name), part)) if kind != StepType::LlmCall || name != turn.agent => Some((quoted(name), part)),
        _ => largest(parts.iter().filter_map(|part| Some((part.step?, part.duration))))
            .map(|(step, part)| (format!("step #{}", step + 1), part)),
    };
    match culprit {
        Some((name, part)) if part == time => cost += &format!(", all in {name}"),
        Some((name, part)) if part.0 > time.0 / 2 => cost += &format!(", mostly in {name}"),
        _ => {}
    }
    Headline { tint, cost, lever }
}

/// The key with the greatest total, if any has time.
fn largest<K: Ord>(times: impl Iterator<Item = (K, Nanos)>) -> Option<(K, Nanos)> {
    let mut totals = BTreeMap::<K, Nanos>::new();
    times.for_each(|(key, time)| *totals.entry(key).or_default() += time);
    totals.into_iter().filter(|&(_, time)| time > Nanos::ZERO).min_by_key(|&(_, time)| Reverse(time))
}

fn longest<'a>(parts: &[&'a Segment]) -> &'a Segment {
    parts.iter().copied().fold(parts[0], |best, part| if part.duration > best.duration { part } else { best })
}

/// For each step, the outermost step that contains it, or itself.
fn outermost(turn: &Turn) -> Vec<usize> {
    let mut owners = Vec::with_capacity(turn.steps.len());
    for (index, step) in turn.steps.iter().enumerate() {
        owners.push(step.parent.map_or(index, |parent| owners[parent as usize]));
    }
    owners
}

/// Where a gap sits, in the names that its owner knows.
pub fn place(turn: &Turn, gap: &Segment) -> String {
    let at = turn.path.partition_point(|part| part.start < gap.start);
    let neighbour = |part: &Segment| part.step.filter(|_| part.step != gap.step);
    let name = |step: u32| format!("{} (#{})", quoted(&turn.steps[step as usize].name), step + 1);
    let before = turn.path[..at].iter().rev().find_map(neighbour).map(name);
    let between = match (before, turn.path[at..].iter().find_map(neighbour).map(name)) {
        (Some(before), Some(after)) => format!(" between {before} and {after}"),
        (Some(before), None) => format!(" after {before}"),
        (None, Some(after)) => format!(" before {after}"),
        (None, None) => String::new(),
    };
    format!("in {}{between}", quoted(&gap.within))
}

/// An estimate of how much of `parts` went to something inside their steps, which may be partly off the path.
fn within(turn: &Turn, parts: &[&Segment], of: impl Fn(&Step) -> Option<(Nanos, Nanos)>) -> Nanos {
    let portion = |part: &&Segment| {
        let (some, all) = of(&turn.steps[part.step? as usize])?;
        Some(Nanos((part.duration.0 as f64 * (some.seconds() / all.seconds()).min(1.0)) as u64))
    };
    parts.iter().filter_map(portion).sum()
}

fn prefill_lever(turn: &Turn, parts: &[&Segment], time: Nanos) -> String {
    match within(turn, parts, |step| Some((step.queue?, step.split?.prefill))) {
        queued if queued.0 > time.0 / 2 => format!("{} of it was the server's queue, so add capacity", ms(queued)),
        _ => "shorten or cache the prompt, or send fewer tool definitions".into(),
    }
}

fn decode_lever(turn: &Turn, parts: &[&Segment], time: Nanos) -> String {
    match within(turn, parts, |step| Some((step.split?.thinking?, step.split?.decode))) {
        thinking if thinking.0 > time.0 / 3 => {
            format!("an estimated {} was thinking, so ask for less reasoning or use a faster model", ms(thinking))
        }
        Nanos::ZERO => "ask for shorter output, or use a faster model".into(),
        _ => "ask for shorter output or less reasoning, or use a faster model".into(),
    }
}

fn inference_lever(turn: &Turn) -> &'static str {
    let total = |of: fn(&Step) -> Option<u32>| turn.steps.iter().filter_map(of).map(u64::from).sum::<u64>();
    match total(|step| step.tokens.reasoning) > total(|step| step.tokens.output) / 2 {
        true => "most of their output was reasoning, so ask for less of it or use a faster model",
        false => "try a shorter prompt, shorter output or a faster model",
    }
}

fn gap_lever(turn: &Turn, gap: &Segment) -> String {
    let what = if gap.phase == Phase::ToolExecution { "spans for the tools that ran" } else { "a span" };
    format!("add {what} {}", place(turn, gap))
}

fn tool_lever(turn: &Turn, leader: Option<(StepType, &str)>, time: Nanos) -> String {
    let outer: Vec<&Step> = turn.steps.iter().filter(|step| step.parent.is_none()).collect();
    let is_serial = |step: &&&Step| step.step_type == StepType::ToolCall && !step.parallel && step.retry_of.is_none();
    // Only tools with no model call between them can be started together.
    let (mut calls, mut gain) = (0, Nanos::ZERO);
    for round in outer.split(|step| step.step_type == StepType::LlmCall) {
        let times = || round.iter().filter(is_serial).map(|step| step.saving).filter(|&time| time > Nanos::ZERO);
        if times().count() > 1 {
            calls += times().count();
            gain += times().sum::<Nanos>() - times().max().unwrap_or_default();
        }
    }
    if gain.0 >= time.0 / 5 && calls > 0 {
        let calls = counted(calls, "call");
        return format!("{calls} ran one after another, so run independent ones together to save up to {}", ms(gain));
    }
    let Some(tool @ (_, name)) = leader else { return "give each tool a span to see which".into() };
    let named = || outer.iter().filter(|step| step.identity() == tool);
    let saving = ms(named().map(|step| step.joint_saving()).sum());
    let verb = match named().filter(|step| step.joint_saving() > Nanos::ZERO).map(|step| step.status).max() {
        Some(StepStatus::Timeout) => "fix the time-out of",
        Some(StepStatus::Error | StepStatus::RateLimited) => "fix the failure of",
        Some(StepStatus::Ok) | None => "speed up or cache",
    };
    format!("{verb} {} to save up to {saving}", quoted(name))
}
