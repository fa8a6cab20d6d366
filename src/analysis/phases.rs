//! The phase and step type of every stretch of the critical path.

use bumpalo::Bump;

use super::{
    names::{Names, Numbers},
    node::Node,
    path::Stretch,
};
use crate::{
    trace::Role,
    turn::{Nanos, Phase, Segment, Step, StepStatus, StepType, Turn},
};

/// The outermost step at or above a step.
fn outermost<'s>(steps: &[Step], scratch: &'s Bump) -> &'s [u32] {
    let outer = scratch.alloc_slice_fill_copy(steps.len(), 0);
    for (at, step) in steps.iter().enumerate() {
        outer[at] = step.parent.map_or(at as u32, |parent| outer[parent as usize]);
    }
    outer
}

/// The phase of logic and gaps that lead up to a step.
fn leading_to(step_type: StepType) -> Phase {
    match step_type {
        StepType::LlmCall => Phase::InputAssembly,
        StepType::ToolCall => Phase::ToolDispatch,
        _ => Phase::Retrieval,
    }
}

/// Gives the turn its path. `unspanned` are the model calls, sorted, whose tools have no spans.
pub fn segments(
    nodes: &[Node<'_>],
    stretches: &[Stretch],
    turn: &mut Turn,
    unspanned: &[u32],
    names: &mut Names,
    scratch: &Bump,
) {
    let Turn { steps, path, .. } = turn;
    let outer = outermost(steps, scratch);
    path.reserve_exact(stretches.len() + steps.iter().filter(|step| step.split.is_some()).count());
    // These segments wait for the next step to give them a phase, unless the last step does.
    let mut open = bumpalo::collections::Vec::<usize>::with_capacity_in(stretches.len(), scratch);
    let mut after_last: Option<Phase> = None;
    for stretch in stretches {
        let node = &nodes[stretch.node as usize];
        let step = steps.get(node.step as usize);
        let top =
            step.map(|_| outer[node.step as usize]).filter(|&top| steps[top as usize].step_type != StepType::Logic);
        let top_step = top.map(|top| &steps[top as usize]);
        if let (Some(top), Some(top_step)) = (top, top_step) {
            let phase = match after_last {
                Some(Phase::Retry) if top_step.step_type != StepType::LlmCall => None,
                decided => decided,
            };
            while let Some(at) = open.pop() {
                path[at].phase = phase.unwrap_or(leading_to(top_step.step_type));
            }
            after_last = match top_step.step_type {
                StepType::LlmCall if top_step.status != StepStatus::Ok => Some(Phase::Retry),
                StepType::LlmCall => unspanned.binary_search(&top).ok().map(|_| Phase::ToolExecution),
                StepType::ToolCall => None,
                _ => after_last.filter(|&phase| phase == Phase::ToolExecution),
            };
        }

        let is_own = node.is_step() || node.is_logic();
        let step_type = step.filter(|_| is_own).map_or(StepType::Unaccounted, |step| step.step_type);
        let segment = |from: u64, to: u64, phase: Phase| Segment {
            start: Nanos(from - nodes[0].start),
            duration: Nanos(to - from),
            phase,
            step_type,
            step: step.map(|_| node.step),
            within: Default::default(),
        };
        let phase = match (node.phase, top_step) {
            (None, Some(call)) if call.step_type == StepType::LlmCall && node.is(Role::Model) => {
                let mut from = node.start;
                steps[node.step as usize].parts().for_each(|(phase, time)| {
                    let (start, end) = (from.max(stretch.from), (from + time.0).min(stretch.to));
                    if start < end {
                        path.push(segment(start, end, phase));
                    }
                    from += time.0;
                });
                continue;
            }
            (None, Some(call)) if call.step_type == StepType::LlmCall => {
                let own = step.filter(|step| matches!(step.step_type, StepType::ToolCall | StepType::Retrieval));
                own.map_or(Phase::Inference, |step| step.phase)
            }
            (None, Some(top)) if top.step_type == StepType::ToolCall => Phase::ToolExecution,
            (None, Some(_)) => Phase::Retrieval,
            (Some(declared), _) => declared,
            (None, None) => {
                open.push(path.len());
                Phase::Other
            }
        };
        let segment = path.push_mut(segment(stretch.from, stretch.to, phase));
        if !is_own {
            let numbers = if node.role == Role::Agent { Numbers::AreNames } else { Numbers::AreCounters };
            segment.within = names.get(node.said.name, numbers).clone();
        }
    }
    for at in open {
        path[at].phase = after_last.filter(|&phase| phase == Phase::ToolExecution).unwrap_or(Phase::Other);
    }
    if steps.iter().any(|step| step.step_type == StepType::Logic) {
        place_logic(nodes, steps, outer, path);
    }
}

/// Logic has the phase of its time on the path. Off it, it leads up to the next step that starts.
fn place_logic(nodes: &[Node<'_>], steps: &mut [Step], outer: &[u32], path: &[Segment]) {
    let mut next = Phase::Other;
    for node in nodes.iter().rev().filter(|node| node.is_step() || node.is_logic()) {
        let at = node.step as usize;
        let top = steps[outer[at] as usize].step_type;
        match (steps[at].step_type, top) {
            (StepType::Logic, _) if node.phase.is_some() => {}
            (StepType::Logic, StepType::ToolCall) => steps[at].phase = Phase::ToolExecution,
            (StepType::Logic, _) => steps[at].phase = next,
            _ => next = leading_to(top),
        }
    }
    for segment in path.iter().filter(|segment| segment.step_type == StepType::Logic) {
        steps[segment.step.unwrap_or_default() as usize].phase = segment.phase;
    }
}
