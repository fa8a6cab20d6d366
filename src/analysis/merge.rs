//! Repairs that make one step of each call, however many spans reported it.

use bumpalo::Bump;

use super::{
    NONE,
    node::{Node, pair},
};
use crate::{
    otlp::Kind,
    trace::{Call, Flags, Role, TOLERANCE, Trace},
    turn::{Phase, StepStatus},
};

/// How many neighbours a call is compared with, in each of two orders. It bounds the cost of a wide fan-out.
const NEIGHBOURS: usize = 16;

/// What one step has seen below it.
#[derive(Clone, Copy)]
struct Below {
    /// The nearest step or agent above it.
    above: u32,
    /// It reports the same call as `above`.
    is_copy: bool,
    /// The first successful copy of it.
    answer: u32,
    /// It turned out to hold several calls.
    is_wrapper: bool,
    failed_request: u32,
    failed_copies: u32,
}

pub fn nested(nodes: &mut [Node<'_>], scratch: &Bump) {
    if nodes.iter().all(|node| node.is_leaf || !node.role.is_step()) {
        return;
    }
    let blank =
        Below { above: NONE, is_copy: false, answer: NONE, is_wrapper: false, failed_request: NONE, failed_copies: 0 };
    let below = scratch.alloc_slice_fill_copy(nodes.len(), blank);
    for at in 1..nodes.len() {
        let parent = nodes[at].parent;
        let above = if nodes[parent as usize].role == Role::Plain { below[parent as usize].above } else { parent };
        below[at].above = above;
        if above == NONE || !nodes[above as usize].role.is_step() {
            continue;
        }
        if nodes[at].role == Role::Plain {
            learn_from_plain(nodes, at, above as usize, &mut below[above as usize].failed_request);
        } else if is_copy(&nodes[above as usize], &nodes[at]) {
            below[at].is_copy = true;
            let outer = &mut below[above as usize];
            match nodes.get(outer.answer as usize) {
                _ if nodes[at].failed() => {}
                None => outer.answer = at as u32,
                Some(first) => outer.is_wrapper |= nodes[at].role.has_tokens() && are_two_calls(first, &nodes[at]),
            }
        }
    }
    // A root that merely adds up its one call's tokens is still the turn.
    below[0].is_wrapper |= below[0].answer != NONE
        && nodes[0].flags.contains(Flags::GUESSED)
        && nodes[0].record.is_some_and(|root| root.kind != Kind::Client);
    for at in (0..nodes.len()).rev() {
        if below[at].is_wrapper {
            nodes[at].role = Role::Plain;
            if below[at].is_copy {
                let above = below[at].above as usize;
                below[above].is_wrapper = true;
            }
        }
    }
    for at in (1..nodes.len()).rev() {
        let above = below[at].above as usize;
        if !below[at].is_copy || below[above].is_wrapper {
            continue;
        }
        let answer_start = nodes.get(below[above].answer as usize).map(|answer| answer.start);
        let (inner, outer) = pair(nodes, at, above);
        match answer_start {
            Some(start) if inner.failed() && inner.end <= start + TOLERANCE => {
                below[above].failed_copies += 1;
                outer.hidden_retries = outer.hidden_retries.max(below[above].failed_copies);
                outer.retry_until = outer.retry_until.max(start);
                inner.gone = true;
            }
            _ => absorb(outer, inner),
        }
    }
}

fn is_copy(outer: &Node<'_>, inner: &Node<'_>) -> bool {
    if outer.role != inner.role {
        return false;
    }
    if inner.flags.contains(Flags::BORROWED) {
        return true;
    }
    let (ours, theirs) = (outer.said.call_id, inner.said.call_id);
    let fills_it = 2 * inner.duration() >= outer.duration();
    match inner.role {
        Role::Model | Role::Embedding => {
            // A gateway may answer under an id of its own.
            let output = outer.said.tokens.output;
            let relayed =
                outer.scope() != inner.scope() && fills_it && output.is_some() && output == inner.said.tokens.output;
            inner.start <= outer.end && (ours == 0 || theirs == 0 || ours == theirs || relayed)
        }
        Role::Tool => {
            // Frameworks put an MCP server's name before its tools'.
            let same_name = outer.said.name.ends_with(inner.said.name) || inner.flags.contains(Flags::STOCK_NAME);
            (ours != 0 && ours == theirs) || (same_name && (outer.scope() != inner.scope() || fills_it))
        }
        _ => 10 * inner.duration() >= 9 * outer.duration(),
    }
}

fn are_two_calls(first: &Node<'_>, second: &Node<'_>) -> bool {
    match (first.said.call_id, second.said.call_id) {
        _ if (first.flags | second.flags).contains(Flags::BORROWED) => false,
        (0, _) | (_, 0) => first.scope() == second.scope() || second.start >= first.end,
        (ours, theirs) => ours != theirs,
    }
}

/// A plain span under a step is the step's own time, but can show its attempts, status, queue or first token.
fn learn_from_plain(nodes: &mut [Node<'_>], at: usize, step: usize, failed_request: &mut u32) {
    let repeats = nodes.get(*failed_request as usize).is_some_and(|failed| {
        failed.said.call_id == nodes[at].said.call_id && failed.end <= nodes[at].start + TOLERANCE
    });
    let (plain, step) = pair(nodes, at, step);
    if plain.flags.contains(Flags::HTTP) {
        if repeats {
            step.hidden_retries += 1;
            step.retry_until = plain.start;
        }
        if repeats || plain.failed() {
            *failed_request = if plain.failed() { at as u32 } else { NONE };
        }
        if repeats || step.said.status_code.is_none() {
            step.said.status_code = plain.said.status_code;
        }
    }
    if plain.failed() && (step.status == StepStatus::Error || plain.flags.contains(Flags::SPEAKS_FOR_PARENT)) {
        step.status = plain.status;
    }
    if plain.flags.contains(Flags::QUEUE) {
        *step.said.queue.get_or_insert(0) += plain.duration();
    }
    if step.role == Role::Model {
        let first_token = match plain.phase {
            Some(Phase::Prefill | Phase::RePrefill) => plain.end,
            Some(Phase::Decode) => plain.start,
            _ => return,
        };
        step.said.first_token.get_or_insert(first_token);
        plain.phase = None;
    }
}

/// Gives `keeper` the best of both spans' facts. `copy` is the nearer to the wire, and trusted more.
fn absorb<'a>(keeper: &mut Node<'a>, copy: &mut Node<'a>) {
    let either = |first: &'a [u8], second: &'a [u8]| if first.is_empty() { second } else { first };
    let first_token_is_better = match copy.said.first_token {
        None => false,
        Some(_) if copy.flags.contains(Flags::SERVER_TIMED) => true,
        Some(_) => {
            keeper.said.first_token.is_none_or(|time| !super::split::is_believable(keeper.start, time, keeper.end))
        }
    };
    // Nobody should remove a server's span, nor the only instrumentation that has the tokens.
    let is_needed = copy.flags.intersects(Flags::SERVER_TIMED | Flags::REMOTE_PARENT)
        || (copy.said.has_usage() && !keeper.said.has_usage());
    let (ours, theirs) = (&mut keeper.said, &copy.said);
    if first_token_is_better {
        ours.first_token = theirs.first_token;
        keeper.flags |= copy.flags & Flags::SERVER_TIMED;
    }
    if !theirs.model.starts_with(ours.model) || ours.model.is_empty() {
        ours.model = either(theirs.model, ours.model);
    }
    ours.provider = either(theirs.provider, ours.provider);
    ours.error_type = either(ours.error_type, theirs.error_type);
    if theirs.has_usage() {
        ours.tokens.output = theirs.tokens.output.or(ours.tokens.output);
        ours.tokens.cached =
            theirs.tokens.cached.filter(|&count| count > 0).or(ours.tokens.cached).or(theirs.tokens.cached);
        ours.tokens.cache_write = theirs.tokens.cache_write.max(ours.tokens.cache_write);
        ours.tokens.input = theirs.tokens.input.or(ours.tokens.input).max(ours.tokens.cached);
        ours.tokens.reasoning = theirs.tokens.reasoning.max(ours.tokens.reasoning).min(ours.tokens.output);
    }
    ours.cost = theirs.cost.or(ours.cost);
    ours.output_share = theirs.output_share.or(ours.output_share);
    ours.queue = theirs.queue.or(ours.queue);
    ours.status_code = theirs.status_code.or(ours.status_code);
    ours.call_id = if ours.call_id == 0 { theirs.call_id } else { ours.call_id };

    // Frameworks hand a tool's error to the model as a result, so only the inner span may show it.
    if copy.failed() && (keeper.status == StepStatus::Error || (keeper.role == Role::Tool && !keeper.failed())) {
        keeper.status = copy.status;
    }
    keeper.flags |= copy.flags & (Flags::ASKED_FOR_TOOLS | Flags::COUNTED | Flags::PAUSED);
    keeper.phase = keeper.phase.or(copy.phase);
    keeper.hidden_retries = keeper.hidden_retries.max(copy.hidden_retries);
    keeper.retry_until = keeper.retry_until.max(copy.retry_until);
    keeper.copies += copy.copies + u32::from(keeper.scope() != copy.scope() && !is_needed);
    copy.gone = true;
}

/// Merges the spans of one call that sit in different branches.
pub fn across_branches(nodes: &mut [Node<'_>], trace: &Trace, scratch: &Bump) {
    for role in [Role::Model, Role::Embedding, Role::Tool] {
        let mut scopes = nodes.iter().filter(|node| node.is(role)).map(Node::scope);
        let first = scopes.next();
        if scopes.all(|scope| Some(scope) == first) {
            continue;
        }
        let fingerprint = |(at, node): (usize, &Node<'_>)| {
            let call = Call::of(trace, node.record.filter(|_| node.is(role))?);
            let call = Call { start: node.start, end: node.end, id: node.said.call_id, ..call };
            Some((call.with_tokens(node.said.tokens), at))
        };
        let mut calls: Vec<_> = nodes.iter().enumerate().filter_map(fingerprint).collect();
        let depths = scratch.alloc_slice_fill_copy(nodes.len(), 0_u32);
        for at in 1..nodes.len() {
            depths[at] = depths[nodes[at].parent as usize] + 1;
        }
        // The instrumentation whose copy each node has taken: it has no second one.
        let taken = scratch.alloc_slice_fill_copy(nodes.len(), None);
        for by_usage in [true, false] {
            calls.sort_by_key(|(call, _)| {
                (by_usage.then_some(if role == Role::Tool { call.name } else { call.usage }), call.end)
            });
            for (position, &(call, at)) in calls.iter().enumerate() {
                let is_free = |at: usize, other: &Call| !nodes[at].gone && taken[at] != Some(other.scope);
                let near = &calls[position.saturating_sub(NEIGHBOURS)..calls.len().min(position + NEIGHBOURS + 1)];
                let twins = near
                    .iter()
                    .filter(|(other, twin)| is_free(at, other) && is_free(*twin, &call) && call.same_in_trace(other));
                let Some(&(_, twin)) = twins.min_by_key(|(other, _)| call.distance(other)) else { continue };
                // The deeper one sits where the framework made the call.
                let (keeper, copy) = if (depths[at], twin) > (depths[twin], at) { (at, twin) } else { (twin, at) };
                if copy == 0 {
                    continue;
                }
                taken[keeper] = Some(nodes[copy].scope());
                let (keeper, copy) = pair(nodes, keeper, copy);
                (keeper.start, keeper.end) = (keeper.start.min(copy.start), keeper.end.max(copy.end));
                absorb(keeper, copy);
            }
        }
    }
}
