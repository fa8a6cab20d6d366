//! Repaired nodes to steps.

use super::{
    NONE, Price,
    names::{Numbers, clean},
    node::{Node, with_parent},
    price, split,
};
use crate::{
    trace::{Fact, Flags, Role, TOLERANCE, text},
    turn::{Nanos, Phase, Step, StepType, Summary, Text},
};

/// Makes a step of each step and logic node, and gives every node its `step`.
pub fn collect(nodes: &mut [Node<'_>], prices: &[Price], agent: &Text, with_logic: bool) -> Vec<Step> {
    let is_wanted = |node: &Node<'_>| node.is_step() || (with_logic && node.is_logic());
    let mut steps = Vec::with_capacity(nodes.iter().filter(|node| is_wanted(node)).count());
    for at in 0..nodes.len() {
        let above = nodes.get(nodes[at].parent as usize).map_or(NONE, |parent| parent.step);
        nodes[at].step = above;
        if is_wanted(&nodes[at]) {
            nodes[at].step = steps.len() as u32;
            steps.push(step(nodes, at, above, prices, agent));
        }
    }
    steps
}

fn step(nodes: &[Node<'_>], at: usize, above: u32, prices: &[Price], agent: &Text) -> Step {
    let (node, said) = (&nodes[at], &nodes[at].said);
    let (step_type, phase) = match node.role {
        Role::Model if node.failed() => (StepType::LlmCall, Phase::Retry),
        Role::Model => (StepType::LlmCall, Phase::Prefill),
        Role::Tool => (StepType::ToolCall, Phase::ToolExecution),
        Role::Retrieval | Role::Embedding => (StepType::Retrieval, Phase::Retrieval),
        _ => (StepType::Logic, Phase::Other),
    };
    let (model, provider) = (text(said.model), text(said.provider));
    let named = if node.role == Role::Model { nodes.get(node.namer as usize) } else { Some(node) };
    let name = match named {
        Some(named) if matches!(named.role, Role::Tool | Role::Agent) => clean(named.said.name, Numbers::AreNames),
        Some(named) => clean(named.said.name, Numbers::AreCounters),
        None if !agent.is_empty() => agent.clone(),
        None if !model.is_empty() => model.clone(),
        None => clean(said.name, Numbers::AreCounters),
    };
    let is_answered = node.role == Role::Model && !node.failed() && node.phase.is_none();
    let payload = |fact| if said.has_more { node.facts.text(fact) } else { None };
    let summary = match (payload(Fact::Input), payload(Fact::Output)) {
        (None, None) => None,
        (input, output) => {
            Some(Box::new(Summary { input: input.unwrap_or_default(), output: output.unwrap_or_default() }))
        }
    };
    Step {
        span_id: node.record.map(|record| record.id).unwrap_or_default(),
        parent: (above != NONE).then_some(above),
        step_type,
        name,
        phase: node.phase.unwrap_or(phase),
        status: node.status,
        error_type: text(said.error_type),
        start: Nanos(node.start.saturating_sub(nodes[0].start)),
        duration: Nanos(node.duration()),
        copies: node.copies,
        counted: node.flags.contains(Flags::COUNTED),
        cost: price::cost(prices, &model, &provider, said.tokens, said.cost),
        model,
        provider,
        tokens: said.tokens,
        retry_time: Nanos(if is_answered { split::retry_time(node) } else { 0 }),
        split: if is_answered { split::of(node) } else { None },
        queue: said.queue.filter(|&queue| queue <= node.duration()).map(Nanos),
        status_code: said.status_code,
        timeout: node.rare(Fact::Timeout).map(Nanos),
        external_latency: node.rare(Fact::ExternalLatency).map(Nanos),
        summary,
        ..Step::default()
    }
}

/// Marks the tool calls that overlap another that is neither above nor below them.
///
/// A tool overlaps all of its ancestors and descendants, so it is parallel if it overlaps more tools than those.
pub fn mark_parallel(nodes: &[Node<'_>], steps: &mut [Step]) {
    #[derive(Clone, Copy, Default)]
    struct Extent {
        start: u64,
        end: u64,
        is_tool: bool,
        above: u32,
        below: u32,
    }
    let mut extents: Vec<Extent> = Vec::with_capacity(nodes.len());
    let (mut starts, mut ends) = (Vec::with_capacity(steps.len()), Vec::with_capacity(steps.len()));
    for node in nodes {
        let everything = Extent { end: u64::MAX, ..Extent::default() };
        let parent = extents.get(node.parent as usize).copied().unwrap_or(everything);
        let (start, end) = (node.start.max(parent.start), node.end.min(parent.end));
        let is_tool = node.is(Role::Tool) && start + TOLERANCE < end;
        let above = parent.above + u32::from(parent.is_tool);
        extents.push(if is_tool {
            Extent { start, end, is_tool, above, below: 0 }
        } else {
            Extent { is_tool, above, ..parent }
        });
        if is_tool {
            starts.push(start);
            ends.push(end);
        }
    }
    starts.sort_unstable();
    ends.sort_unstable();
    for (at, node) in nodes.iter().enumerate().rev() {
        let extent = extents[at];
        if extent.is_tool {
            let begun = starts.partition_point(|&start| start + TOLERANCE < extent.end);
            let over = ends.partition_point(|&end| end <= extent.start + TOLERANCE);
            steps[node.step as usize].parallel = begun - over > (1 + extent.above + extent.below) as usize;
        }
        if let Some(parent) = extents.get_mut(node.parent as usize) {
            parent.below += extent.below + u32::from(extent.is_tool);
        }
    }
}

/// Takes waiting for a person out of the figures of the steps around it, and returns how long it lasted.
pub fn set_aside_human_waits(
    nodes: &mut [Node<'_>],
    steps: &mut [Step],
    on_path: impl Iterator<Item = (u32, Nanos)>,
) -> Nanos {
    let waits = |node: &Node<'_>| !node.gone && node.phase == Some(Phase::HumanWait);
    if !nodes.iter().any(waits) {
        return Nanos::ZERO;
    }
    // By step: all waiting in it, and the part on the path.
    let mut inside = vec![(Nanos::ZERO, Nanos::ZERO); steps.len()];
    let mut total = Nanos(if waits(&nodes[0]) { nodes[0].duration() } else { 0 });
    for at in 1..nodes.len() {
        let (node, parent) = with_parent(nodes, at);
        if waits(node) && !waits(parent) {
            total += Nanos(node.duration());
            if let Some((all, _)) = inside.get_mut(node.step as usize) {
                *all += Nanos(node.duration());
            }
        }
    }
    for (step, time) in on_path {
        inside[step as usize].1 += time;
    }
    for (at, step) in steps.iter_mut().enumerate().rev() {
        let (all, critical) = inside[at];
        if let Some(parent) = step.parent {
            let parent = &mut inside[parent as usize];
            *parent = (parent.0 + all, parent.1 + critical);
        }
        if step.step_type == StepType::ToolCall {
            step.critical_path = step.critical_path - critical;
            step.saving = step.saving.min(step.critical_path);
            step.human_wait = all.max(critical).min(step.duration - step.critical_path);
            step.duration = step.duration - step.human_wait;
        }
    }
    total
}
