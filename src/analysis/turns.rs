//! One part of a trace to a turn, or to standalone steps.

use std::mem::take;

use bumpalo::Bump;

use super::{
    NONE, Part, Price, Rooting, fit, identity, merge, names::Names, node::Node, owners, path::Path, phases, sequence,
    steps, stream,
};
use crate::{
    id::TraceId,
    trace::{Flags, Role, Trace},
    turn::{Nanos, Phase, Segment, Standing, Step, StepType, Text, Turn, TurnStatus},
};

/// Agents that ask for approval pass through the asking even when a rule gives it. No person is this quick.
const SHORTEST_PAUSE: Nanos = Nanos::from_millis(500);

/// Scratch space that grew past this for one huge trace is not kept for the next.
const KEPT_BYTES: usize = 1 << 18;

/// What assembly knows about a part that its spans cannot show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubts {
    /// Some of its spans may have been lost, or may be still to come.
    pub may_lack_spans: bool,
    /// Its turn has been counted, so only its new steps count.
    pub is_late: bool,
}

/// Holds the settings, and buffers that outlast a trace.
#[derive(Default)]
pub struct Analyser {
    prices: Vec<Price>,
    labels: Vec<Text>,
    path: Path,
    names: Names,
    /// For each record of the trace, the node that it last became.
    positions: Vec<u32>,
    /// For the lists that last one part. Using the same few cache lines again is quicker than any allocator.
    scratch: Bump,
    spare: (Vec<Step>, Vec<Segment>),
}

impl Analyser {
    pub fn new(prices: &[Price], labels: impl Iterator<Item = impl Into<Text>>) -> Self {
        Self { prices: prices.to_vec(), labels: labels.map(Into::into).collect(), ..Self::default() }
    }

    /// Takes back a turn that has been used, so that the next can have its lists.
    pub fn recycle(&mut self, turn: &mut Turn) {
        if turn.steps.capacity() * size_of::<Step>() + turn.path.capacity() * size_of::<Segment>() <= KEPT_BYTES {
            turn.steps.clear();
            turn.path.clear();
            self.spare = (take(&mut turn.steps), take(&mut turn.path));
        }
    }

    /// Frees the buffers that a large trace left behind.
    pub fn shrink(&mut self) {
        *self = Self { prices: take(&mut self.prices), labels: take(&mut self.labels), ..Self::default() };
    }

    /// Takes a part that has a step or an agent. Unless the turn is complete, it has only the steps not yet counted.
    pub fn analyse(&mut self, id: TraceId, trace: &Trace, part: Part<'_>, doubts: Doubts) -> Turn {
        let mut scratch = take(&mut self.scratch);
        self.positions.resize(trace.records.len(), 0);
        let nodes = nodes(trace, part, &mut self.positions, &scratch);
        let mut turn = self.turn(id, trace, nodes, doubts, &scratch);
        if !turn.is_complete() && turn.steps.iter().any(|step| step.counted) {
            turn.steps.retain(|step| !step.counted);
            turn.steps.iter_mut().for_each(|step| (step.parent, step.retry_of) = (None, None));
        }
        scratch.reset();
        if scratch.allocated_bytes() <= KEPT_BYTES {
            self.scratch = scratch;
        } else {
            self.path = Path::default();
        }
        turn
    }

    fn turn(&mut self, id: TraceId, trace: &Trace, nodes: &mut [Node<'_>], doubts: Doubts, scratch: &Bump) -> Turn {
        repair(nodes, trace, scratch);
        let root = &nodes[0];
        let standing = if root.role.is_step() || !nodes.iter().any(|node| node.role.is_agent_work()) {
            Standing::Standalone
        } else if doubts.is_late {
            Standing::Late
        } else {
            Standing::Turn
        };
        let is_whole = standing == Standing::Turn
            && root.record.is_some()
            && !(root.flags.contains(Flags::UNTIMED) && root.duration() == 0)
            && !doubts.may_lack_spans;

        let mut turn = identity::identify(&self.labels, id, trace, nodes, standing, &mut self.names);
        (turn.steps, turn.path) = take(&mut self.spare);
        steps::collect(nodes, &mut turn, &self.prices, &mut self.names);
        steps::mark_parallel(nodes, &mut turn.steps, scratch);
        if is_whole {
            self.path.walk(nodes, &turn.steps);
            for (node, share) in
                nodes.iter().zip(&self.path.shares).filter(|(node, _)| node.is_step() || node.is_logic())
            {
                let step = &mut turn.steps[node.step as usize];
                (step.critical_path, step.saving) = (Nanos(share.critical), Nanos(share.saving));
                step.shared_saving = Nanos(share.joint_saving - share.saving);
            }
            if size_of_val(nodes) > KEPT_BYTES {
                self.path.keep_only_stretches();
            }
        }
        let mut unspanned = Vec::new();
        turn.tools_without_spans = sequence::read(nodes, &mut turn.steps, &mut unspanned, scratch) && is_whole;
        if standing != Standing::Standalone {
            let stretches = if is_whole { &self.path.stretches[..] } else { &[] };
            phases::segments(nodes, stretches, &mut turn, &unspanned, &mut self.names, scratch);
        }
        let waits = turn.path.iter().filter(|segment| segment.phase == Phase::HumanWait);
        let waited = steps::set_aside_human_waits(
            nodes,
            &mut turn.steps,
            waits.filter_map(|wait| Some((wait.step?, wait.duration))),
        );

        turn.status = if is_whole { status(nodes, waited) } else { TurnStatus::Incomplete };
        if is_whole {
            let outermost = turn.steps.iter().filter(|step| step.parent.is_none() && step.step_type != StepType::Logic);
            turn.slack = outermost.map(|step| step.slack()).sum();
            let last = turn.steps.iter().map(|step| step.end()).max().unwrap_or_default();
            turn.background = last - turn.duration;
        }
        turn
    }
}

/// `positions` has a place for each record, to note which node it became.
fn nodes<'a>(trace: &'a Trace, part: Part<'_>, positions: &mut [u32], scratch: &'a Bump) -> &'a mut [Node<'a>] {
    let links = || part.members.iter().map(|&at| &part.links[at as usize]);
    let first = usize::from(part.rooting() == Rooting::Rootless);
    let nodes = scratch.alloc_slice_fill_with(first + part.spans(), |_| Node::blank());
    if first == 1 {
        (nodes[0].start, nodes[0].end) =
            links().fold((u64::MAX, 0), |(start, end), link| (link.start.min(start), link.end.max(end)));
    }
    for (position, (&at, link)) in (first..).zip(part.members.iter().zip(links())) {
        let parent = positions.get(link.parent as usize).copied().unwrap_or(if position == 0 { NONE } else { 0 });
        if let Some(parent) = nodes[..position].get_mut(parent as usize) {
            parent.is_leaf = false;
        }
        positions[at as usize] = position as u32;
        let record = &trace.records[at as usize];
        nodes[position].read(record, trace.facts(record), parent, link.start, link.end);
    }
    nodes
}

fn repair(nodes: &mut [Node<'_>], trace: &Trace, scratch: &Bump) {
    owners::return_facts(nodes, scratch);
    owners::unmask_wrappers(nodes, scratch);
    fit::end_calls_at_child_tools(nodes, scratch);
    merge::nested(nodes, scratch);
    fit::end_calls_at_sibling_tools(nodes, scratch);
    merge::across_branches(nodes, trace, scratch);
    owners::adopt_strays(nodes, scratch);
    fit::prune(nodes, scratch);
    fit::inherit(nodes);
    fit::trim_last_call(nodes);
    fit::hoist(nodes, scratch);
    if !nodes[0].role.is_step() {
        stream::follow(nodes);
        fit::surface_late_steps(nodes, scratch);
    }
}

fn status(nodes: &[Node<'_>], waited: Nanos) -> TurnStatus {
    // A handler that streams has answered 200 before its agent fails.
    let is_outermost = |node: &&Node<'_>| node.is(Role::Agent) && node.agent == 0 && nodes[0].role != Role::Agent;
    if nodes[0].failed() || nodes.iter().rfind(is_outermost).is_some_and(Node::failed) {
        TurnStatus::Error
    } else if waited >= SHORTEST_PAUSE || nodes.iter().any(|node| node.flags.contains(Flags::PAUSED)) {
        TurnStatus::Paused
    } else {
        TurnStatus::Ok
    }
}
