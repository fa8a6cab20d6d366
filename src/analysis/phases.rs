//! The phase and step type of every stretch of the critical path.

use super::{
    NONE,
    names::{Numbers, clean},
    node::Node,
    path::Stretch,
};
use crate::{
    trace::Role,
    turn::{Nanos, Phase, Segment, Step, StepStatus, StepType, Text},
};

/// The outermost step at or above a step.
fn outermost(steps: &[Step]) -> Vec<u32> {
    let mut outer = Vec::with_capacity(steps.len());
    for (at, step) in (0..).zip(steps) {
        outer.push(step.parent.map_or(at, |parent| outer[parent as usize]));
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

/// `unspanned` are the model calls, sorted, whose tools have no spans.
pub fn segments(nodes: &[Node<'_>], stretches: &[Stretch], steps: &mut [Step], unspanned: &[u32]) -> Vec<Segment> {
    let outer = outermost(steps);
    let mut path: Vec<Segment> = Vec::with_capacity(stretches.len() + steps.len());
    // The segments from here on wait for the next step to give them a phase, unless the last step does.
    let mut open: Vec<usize> = Vec::new();
    let mut after_last: Option<Phase> = None;
    let mut within = (NONE, Text::default());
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
            for at in open.drain(..) {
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
        if !is_own && within.0 != stretch.node {
            let numbers = if node.role == Role::Agent { Numbers::AreNames } else { Numbers::AreCounters };
            within = (stretch.node, clean(node.said.name, numbers));
        }
        let mut push = |from: u64, to: u64, phase: Option<Phase>| {
            if phase.is_none() {
                open.push(path.len());
            }
            path.push(Segment {
                start: Nanos(from - nodes[0].start),
                duration: Nanos(to - from),
                phase: phase.unwrap_or(Phase::Other),
                step_type: step.filter(|_| is_own).map_or(StepType::Unaccounted, |step| step.step_type),
                step: step.map(|_| node.step),
                within: if is_own { Text::default() } else { within.1.clone() },
            });
        };
        match (node.phase, top_step) {
            (None, Some(call)) if call.step_type == StepType::LlmCall && node.is(Role::Model) => {
                let mut from = node.start;
                for (phase, time) in step.into_iter().flat_map(Step::parts) {
                    let (start, end) = (from.max(stretch.from), (from + time.0).min(stretch.to));
                    if start < end {
                        push(start, end, Some(phase));
                    }
                    from += time.0;
                }
            }
            (None, Some(call)) if call.step_type == StepType::LlmCall => {
                let own = step.filter(|step| matches!(step.step_type, StepType::ToolCall | StepType::Retrieval));
                push(stretch.from, stretch.to, Some(own.map_or(Phase::Inference, |step| step.phase)));
            }
            (None, Some(top)) if top.step_type == StepType::ToolCall => {
                push(stretch.from, stretch.to, Some(Phase::ToolExecution))
            }
            (None, Some(_)) => push(stretch.from, stretch.to, Some(Phase::Retrieval)),
            (declared, _) => push(stretch.from, stretch.to, declared),
        }
    }
    for at in open {
        path[at].phase = after_last.filter(|&phase| phase == Phase::ToolExecution).unwrap_or(Phase::Other);
    }
    if steps.iter().any(|step| step.step_type == StepType::Logic) {
        place_logic(nodes, steps, &outer, &path);
    }
    path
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
