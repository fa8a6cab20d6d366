//! What follows from the order of an agent's steps: re-prefills, retries, and tools that have no spans.

use std::collections::BTreeMap;

use bumpalo::Bump;

use super::{NONE, node::Node};
use crate::{
    trace::{Fact, Flags, Role, TOLERANCE},
    turn::{Phase, Step, StepStatus},
};

/// One agent's conversation so far.
#[derive(Clone, Copy)]
struct Agent {
    /// When the first and the last of the tool results that no call has read are due.
    results: Option<(u64, u64)>,
    /// When the first successful call that read the latest results ends. Calls that start before then read them too.
    reading_until: u64,
    last_call: u32,
    /// How many tools the turn had started by that call.
    tools_before: u32,
    /// The latest failed model call that has not been repeated.
    failed: u32,
}

/// Completes `steps`, marks the calls whose tools have no spans in `unspanned`, and says whether the agent went on
/// after one.
pub fn read(nodes: &[Node<'_>], steps: &mut [Step], unspanned: &mut Vec<u32>, scratch: &Bump) -> bool {
    let blank = Agent { results: None, reading_until: 0, last_call: NONE, tools_before: 0, failed: NONE };
    let agents = scratch.alloc_slice_fill_copy(nodes.len(), blank);
    let mut attempts = Attempts::default();
    let (mut tools, mut went_on) = (0, false);
    let asked_in_vain = |agent: &Agent, tools| {
        let call = nodes.get(agent.last_call as usize)?;
        (call.flags.contains(Flags::ASKED_FOR_TOOLS) && !call.failed() && agent.tools_before == tools).then_some(call)
    };
    for (at, node) in (0..).zip(nodes).filter(|(_, node)| node.is_step()) {
        let agent = &mut agents[node.agent as usize];
        let mut repeats = NONE;
        if node.role == Role::Tool {
            tools += 1;
            // An agent that gave up on a tool got the time-out as its result.
            let step = &steps[node.step as usize];
            let given_up = node.status == StepStatus::Timeout || step.critical_path.0 > 0;
            let due = if given_up { node.start } else { node.end };
            agent.results = Some(agent.results.map_or((due, due), |(first, last)| (first.min(due), last.max(due))));
            repeats = attempts.tool(nodes, at, agent.last_call);
        } else if node.role == Role::Model {
            let now = node.start + TOLERANCE;
            let mut has_results = agent.results.is_some_and(|(first, _)| first <= now);
            if let Some(call) = asked_in_vain(agent, tools).filter(|call| call.end <= now) {
                unspanned.push(call.step);
                (went_on, has_results) = (true, true);
            }
            if has_results {
                agent.results = agent.results.filter(|&(_, last)| last > now).map(|(_, last)| (last, last));
                agent.reading_until = u64::MAX;
            }
            if now < agent.reading_until && !node.failed() {
                agent.reading_until = agent.reading_until.min(node.end);
                if node.phase.is_none() {
                    steps[node.step as usize].phase = Phase::RePrefill;
                }
            }
            if nodes.get(agent.failed as usize).is_some_and(|failed| failed.end <= now) {
                repeats = agent.failed;
                agent.failed = attempts.earlier_calls.remove(&repeats).unwrap_or(NONE);
            }
            if node.failed() {
                attempts.earlier_calls.insert(at, std::mem::replace(&mut agent.failed, at));
            }
            (agent.last_call, agent.tools_before) = (at, tools);
        }
        attempts.tie(nodes, steps, at, repeats);
    }
    unspanned.extend(agents.iter().filter_map(|agent| asked_in_vain(agent, tools)).map(|call| call.step));
    unspanned.sort_unstable();
    went_on
}

/// Costs nothing while it is empty, as it nearly always is.
type Map<K> = BTreeMap<K, u32>;

/// Failed steps, by whatever a later attempt may know them by.
#[derive(Default)]
struct Attempts<'a> {
    /// The failed model call before each, where several failed side by side.
    earlier_calls: Map<u32>,
    /// By agent, name and call id.
    tools: Map<(u32, &'a [u8], u32)>,
    step_ids: Map<u64>,
}

impl<'a> Attempts<'a> {
    /// The failed call that a tool call repeats. Without a call id, a model call in between makes it a new request.
    fn tool(&mut self, nodes: &[Node<'a>], at: u32, last_call: u32) -> u32 {
        let node = &nodes[at as usize];
        if self.tools.is_empty() && !node.failed() {
            return NONE;
        }
        let key = (node.agent, node.said.name, node.said.call_id);
        let earlier = self.tools.get(&key).copied().filter(|&earlier| {
            let same_request = node.said.call_id != 0 || last_call == NONE || last_call < earlier;
            nodes[earlier as usize].end <= node.start + TOLERANCE
                && (same_request || node.rare(Fact::Retries).is_some())
        });
        if node.failed() {
            self.tools.insert(key, at);
        } else if earlier.is_some() {
            self.tools.remove(&key);
        }
        earlier.unwrap_or(NONE)
    }

    fn tie(&mut self, nodes: &[Node<'_>], steps: &mut [Step], at: u32, mut repeats: u32) {
        let node = &nodes[at as usize];
        let named = node.rare(Fact::OriginalStepId);
        if let Some(id) = named {
            if self.step_ids.is_empty() {
                for (at, step) in
                    (0..).zip(nodes).filter(|(_, node)| node.is_step()).collect::<Vec<_>>().into_iter().rev()
                {
                    let ids = step.rare(Fact::StepId).into_iter().chain(step.record.map(|record| record.id.0));
                    self.step_ids.extend(ids.map(|id| (id, at)));
                }
            }
            repeats = self.step_ids.get(&id).copied().filter(|&original| original < at).unwrap_or(repeats);
        }
        let original =
            nodes.get(repeats as usize).map(|earlier| steps[earlier.step as usize].retry_of.unwrap_or(earlier.step));
        // A count with no earlier span to show for it stands for attempts that were not traced.
        let own = if original.is_some() || named.is_some() { 1 } else { node.rare(Fact::Retries).unwrap_or(0) as u32 };
        let step = &mut steps[node.step as usize];
        (step.retry_of, step.retries) = (original, own + node.hidden_retries);
    }
}
