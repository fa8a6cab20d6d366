//! Repairs to when spans end and whom they are under, so that every node fits in its parent.

use bumpalo::Bump;

use super::{
    NONE, PROMPTLY,
    node::{Node, with_parent},
};
use crate::trace::{Flags, Role, TOLERANCE};

/// How long after its last tool a model span that stayed open for it may end.
const CLOSING: u64 = 10_000_000;
/// How late a library that logs its calls in the background may end their spans.
const CALLBACK_LAG: u64 = 100_000_000;

/// A model span that is the parent of its tools ends when the first of them starts.
pub fn end_calls_at_child_tools(nodes: &mut [Node<'_>], scratch: &Bump) {
    if nodes.iter().all(|node| node.is_leaf || node.role != Role::Model) {
        return;
    }
    let first_tool = scratch.alloc_slice_fill_copy(nodes.len(), u64::MAX);
    for (at, node) in nodes.iter_mut().enumerate().rev() {
        let first = match node.role {
            Role::Tool => node.start,
            Role::Agent => continue,
            _ => first_tool[at],
        };
        if node.role == Role::Model {
            node.end = node.end.min(first.max(node.start));
        }
        if let Some(above) = first_tool.get_mut(node.parent as usize) {
            *above = first.min(*above);
        }
    }
}

/// So does one that ends with tools beside it, unless another model call asked for them.
pub fn end_calls_at_sibling_tools(nodes: &mut [Node<'_>], scratch: &Bump) {
    #[derive(Clone, Copy)]
    struct Open {
        call: u32,
        first_tool: u64,
    }
    let mut latest_end = 0;
    let overlaps = nodes.iter().any(|node| {
        latest_end = if node.is(Role::Model) { latest_end.max(node.end) } else { latest_end };
        node.is(Role::Tool) && node.start + TOLERANCE < latest_end
    });
    if !overlaps {
        return;
    }
    let mut ends: Vec<u64> = nodes.iter().filter(|node| node.is(Role::Model)).map(|node| node.end).collect();
    ends.sort_unstable();
    let open = scratch.alloc_slice_fill_copy(nodes.len(), Open { call: NONE, first_tool: u64::MAX });
    for at in 1..nodes.len() {
        let (tool, open) = (&nodes[at], &mut open[nodes[at].parent as usize]);
        if tool.is(Role::Model) {
            *open = Open { call: at as u32, first_tool: u64::MAX };
        }
        let Some(call) = nodes.get(open.call as usize).filter(|_| tool.is(Role::Tool)) else { continue };
        // A first token from a child span can lie before the call, and the call must not end before it starts.
        let answering = call.said.first_token.unwrap_or(call.start + TOLERANCE).max(call.start);
        if tool.start < answering || tool.start + TOLERANCE >= call.end || tool.end > call.end + TOLERANCE {
            continue;
        }
        open.first_tool = open.first_tool.min(tool.start);
        let before = ends.partition_point(|&end| end <= open.first_tool + TOLERANCE);
        let asked_by_another =
            ends[..before].last().is_some_and(|&end| end + PROMPTLY >= open.first_tool && end > call.start + TOLERANCE);
        if tool.end + CLOSING >= call.end && !asked_by_another {
            nodes[open.call as usize].end = open.first_tool;
        }
    }
}

/// A model call that ends just after the root was closed by a late callback, unless another step explains the wait.
pub fn trim_last_call(nodes: &mut [Node<'_>]) {
    let end = nodes[0].end;
    let lags = |call: &Node<'_>| {
        call.is(Role::Model) && call.end > end && call.end - end <= CALLBACK_LAG.min(call.duration() / 10)
    };
    let Some(at) = nodes.iter().rposition(lags) else { return };
    let halfway = nodes[at].start + nodes[at].duration() / 2;
    if !nodes.iter().any(|step| step.is_step() && step.end > halfway && step.end <= end) {
        nodes[at].end = end;
    }
}

/// Takes merged nodes out of the tree, and with them the plain spans that are only a step's own time.
pub fn prune(nodes: &mut [Node<'_>], scratch: &Bump) {
    if nodes.iter().all(|node| node.is_leaf || !node.role.is_step()) {
        return;
    }
    let matters = scratch.alloc_slice_fill_copy(nodes.len(), false);
    for (at, node) in nodes.iter().enumerate().skip(1).rev() {
        matters[at] |= node.is_step() || (!node.gone && node.phase.is_some());
        matters[node.parent as usize] |= matters[at];
    }
    let enclosed = scratch.alloc_slice_fill_copy(nodes.len(), false);
    for at in 1..nodes.len() {
        let above = nodes[at].parent as usize;
        let (node, parent) = with_parent(nodes, at);
        enclosed[at] = parent.role.is_step() || (enclosed[above] && !parent.is(Role::Agent));
        node.gone |= enclosed[at] && !matters[at];
        if parent.gone {
            node.parent = parent.parent;
        }
    }
}

/// Hands down what a node has from those above it. It comes before any node moves.
pub fn inherit(nodes: &mut [Node<'_>]) {
    let is_named = |node: &Node<'_>| !node.flags.contains(Flags::STOCK_NAME) && !node.said.name.is_empty();
    nodes[0].namer = if is_named(&nodes[0]) { 0 } else { NONE };
    for at in 1..nodes.len() {
        let (node, parent) = with_parent(nodes, at);
        node.agent = if matches!(parent.role, Role::Agent | Role::Tool) { node.parent } else { parent.agent };
        node.namer = if is_named(node) { at as u32 } else { parent.namer };
        node.phase = node.phase.or(parent.phase);
        if parent.flags.contains(Flags::NOT_STREAMED) && !node.flags.contains(Flags::SERVER_TIMED) {
            node.said.first_token = None;
        }
    }
}

/// Moves each node under the nearest ancestor that covers it, after lengthening calls that ended too soon.
pub fn hoist(nodes: &mut [Node<'_>], scratch: &Bump) {
    let misfits = |node: &Node<'_>| {
        let parent = &nodes[node.parent as usize];
        let outlives = node.parent != 0 && (node.end > parent.end + TOLERANCE || parent.role == Role::Model);
        !node.gone && (outlives || node.said.first_token > Some(node.end))
    };
    if !nodes[1..].iter().any(misfits) {
        return;
    }
    // Skew-binary jump pointers: any ancestor is O(log n) jumps away.
    let jumps = scratch.alloc_slice_fill_copy(nodes.len(), (0_usize, 0_u32));
    for at in 1..nodes.len() {
        let covering = |nodes: &[Node<'_>], mut above: usize, time: u64| {
            let falls_short = |above: usize| above != 0 && nodes[above].end + TOLERANCE < time;
            while falls_short(above) {
                above = if falls_short(jumps[above].0) { jumps[above].0 } else { nodes[above].parent as usize };
            }
            above
        };
        let mut above = nodes[at].parent as usize;
        if above != 0 && nodes[above].role == Role::Model && nodes[at].start >= nodes[above].end {
            above = nodes[above].parent as usize;
        }
        if let Some(first_token) = nodes[at].said.first_token.filter(|&time| time > nodes[at].end + TOLERANCE) {
            let end = nodes[covering(nodes, above, first_token)].end;
            nodes[at].end = if end >= first_token { end } else { nodes[at].end };
        }
        above = covering(nodes, above, nodes[at].end);
        nodes[at].parent = above as u32;
        let (once, depth) = jumps[above];
        let (twice, once_depth) = jumps[once];
        let evenly_spaced = depth - once_depth == once_depth - jumps[twice].1;
        jumps[at] = (if evenly_spaced { twice } else { above }, depth + 1);
    }
}

/// Puts steps that outlive the turn directly under the root, where the path decides whether anybody waited for them.
pub fn surface_late_steps(nodes: &mut [Node<'_>], scratch: &Bump) {
    let end = nodes[0].end + TOLERANCE;
    if nodes.iter().all(|node| node.end <= end || node.parent == 0) {
        return;
    }
    let in_step = scratch.alloc_slice_fill_copy(nodes.len(), false);
    for at in 1..nodes.len() {
        let above = nodes[at].parent as usize;
        in_step[at] = in_step[above] || nodes[above].is_step();
        if nodes[at].is_step() && nodes[at].end > end && !in_step[at] {
            nodes[at].parent = 0;
        }
    }
}
