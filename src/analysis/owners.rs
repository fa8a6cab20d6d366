//! Repairs to whose facts and whose steps they are, where an emitter put them on or under the wrong span.

use bumpalo::Bump;

use super::{
    NONE,
    node::{Node, Said},
};
use crate::{
    otlp::Kind,
    trace::{Flags, Role, TOLERANCE},
};

/// How many levels a stray step may move down. It bounds the cost of a deep trace.
const DEEPEST_MOVE: usize = 8;

/// The kinds of span under a node.
#[derive(Clone, Copy, Default)]
struct Contents {
    calls: bool,
    tools: bool,
    retrievals: bool,
    asked_for_tools: bool,
    agent: bool,
}

fn contents<'s>(nodes: &[Node<'_>], scratch: &'s Bump) -> &'s [Contents] {
    let all = scratch.alloc_slice_fill_copy(nodes.len(), Contents::default());
    for (at, node) in nodes.iter().enumerate().skip(1).rev() {
        let (own, above) = (all[at], &mut all[node.parent as usize]);
        above.calls |= own.calls || node.is(Role::Model);
        above.tools |= own.tools || node.is(Role::Tool);
        above.retrievals |= own.retrievals || node.is(Role::Retrieval) || node.is(Role::Embedding);
        above.asked_for_tools |= own.asked_for_tools || node.flags.contains(Flags::ASKED_FOR_TOOLS);
        above.agent |= own.agent || node.is(Role::Agent);
    }
    all
}

/// A span that was written over with a call's facts gives them to the last call that ended in it.
pub fn return_facts(nodes: &mut [Node<'_>], scratch: &Bump) {
    if !nodes.iter().any(|node| node.flags.contains(Flags::HOLDS_CHILDS_FACTS)) {
        return;
    }
    let last_calls = scratch.alloc_slice_fill_copy(nodes.len(), NONE);
    for (at, node) in (0..).zip(&*nodes).skip(1) {
        let last = &mut last_calls[node.parent as usize];
        let is_bare = node.is(Role::Model) && !node.said.has_usage();
        let is_later = nodes.get(*last as usize).is_none_or(|last| last.end < node.end);
        if is_bare && is_later && node.end <= nodes[node.parent as usize].end + TOLERANCE {
            *last = at;
        }
    }
    for (at, inside) in contents(nodes, scratch).iter().enumerate() {
        let holder = &mut nodes[at];
        let is_all_there_is = holder.role.has_tokens() && !inside.calls && !inside.tools;
        if !holder.flags.contains(Flags::HOLDS_CHILDS_FACTS) || is_all_there_is {
            continue;
        }
        let Said { name, error_type, has_more, .. } = holder.said;
        let said = std::mem::replace(&mut holder.said, Said { name, error_type, has_more, ..Said::default() });
        let asked = holder.flags & Flags::ASKED_FOR_TOOLS;
        holder.flags -= asked;
        let role = if holder.role == Role::Embedding { Role::Embedding } else { Role::Model };
        if holder.role.has_tokens() {
            holder.role = Role::Plain;
        }
        if let Some(call) = nodes.get_mut(last_calls[at] as usize) {
            call.said = Said { name: call.said.name, error_type: call.said.error_type, has_more: false, ..said };
            (call.role, call.flags) = (role, call.flags | asked);
        }
    }
}

/// A span taken for a model call only because it has totals is a wrapper, if model calls and other steps ran in it.
pub fn unmask_wrappers(nodes: &mut [Node<'_>], scratch: &Bump) {
    let is_suspect = |node: &Node<'_>| {
        node.role == Role::Model
            && node.flags.contains(Flags::GUESSED)
            && !node.is_leaf
            && node.record.is_some_and(|record| record.kind != Kind::Client)
    };
    if nodes.iter().any(is_suspect) {
        for (inside, node) in contents(nodes, scratch).iter().zip(nodes) {
            if is_suspect(node) && inside.calls && (inside.tools || inside.retrievals) {
                node.role = Role::Plain;
            }
        }
    }
}

/// Moves steps whose instrumentation lost the agent's context under that agent.
///
/// A model call belongs to the one agent beside it that ran for all of its time and used tools without calling a model.
/// A tool belongs to one that asked for tools and has none.
pub fn adopt_strays(nodes: &mut [Node<'_>], scratch: &Bump) {
    /// The latest child that is or holds an agent, and until when an earlier one ran.
    #[derive(Clone, Copy)]
    struct Running {
        child: u32,
        rival_until: u64,
    }
    let (mut latest, mut agents_end) = (0, 0);
    let may_stray = (0..).zip(&*nodes).skip(1).any(|(at, node)| {
        if node.is(Role::Agent) {
            (latest, agents_end) = (at, agents_end.max(node.end));
        }
        node.is_step() && node.parent < latest && node.start < agents_end
    });
    if !may_stray {
        return;
    }
    let contents = contents(nodes, scratch);
    let running = scratch.alloc_slice_fill_copy(nodes.len(), Running { child: NONE, rival_until: 0 });
    for at in 1..nodes.len() {
        let node = &nodes[at];
        if node.is(Role::Agent) || (node.is(Role::Plain) && contents[at].agent) {
            let level = &mut running[node.parent as usize];
            let earlier_end = nodes.get(level.child as usize).map_or(0, |earlier| earlier.end);
            *level = Running { child: at as u32, rival_until: level.rival_until.max(earlier_end) };
        } else if node.is(Role::Model) || node.is(Role::Tool) {
            let lacks_it = |inside: Contents| match node.role {
                Role::Model => inside.tools && !inside.calls,
                _ => inside.asked_for_tools && !inside.tools,
            };
            let only_cover = |&parent: &u32| {
                let Running { child, rival_until } = running[parent as usize];
                let covers = node.end <= nodes.get(child as usize)?.end + TOLERANCE;
                (covers && rival_until < node.end && lacks_it(contents[child as usize])).then_some(child)
            };
            let covers = std::iter::successors(only_cover(&node.parent), only_cover).take(DEEPEST_MOVE);
            if let Some(agent) = covers.filter(|&cover| nodes[cover as usize].role == Role::Agent).last() {
                nodes[at].parent = agent;
            }
        }
    }
}
