//! Handlers that return a stream: their span ends at once, and the turn goes on.

use super::{PROMPTLY, node::Node};
use crate::{
    trace::{Role, TOLERANCE},
    turn::SECOND,
};

/// A stream that a handler returned starts within this, and pauses for no longer than the other.
const STREAM_STARTS: u64 = 30 * SECOND;
const STREAM_PAUSES: u64 = 15 * 60 * SECOND;

#[derive(Clone, Copy)]
pub struct Extent {
    pub role: Role,
    pub start: u64,
    pub end: u64,
}

/// The latest time at which a span of the root's turn can start, by what has arrived. It is `u64::MAX` for a stream.
/// `rest` is by start.
pub fn horizon(root: Extent, has_failed: bool, rest: impl Iterator<Item = Extent> + Clone) -> u64 {
    let finished = |role| rest.clone().any(|span| span.role == role && span.end <= root.end + TOLERANCE);
    let is_mostly_after = |call: &Extent| root.end < call.start + (call.end - call.start) / 2;
    if has_failed || finished(Role::Agent) {
        return root.end;
    }
    // Once a call has been answered, one that starts after the response is background work, such as a title.
    let latest_start = match finished(Role::Model) {
        true if root.role == Role::Agent => return root.end,
        true => root.end + PROMPTLY,
        false => root.end + STREAM_STARTS,
    };
    let streamed = rest.clone().filter(|span| span.role == Role::Model).find(is_mostly_after);
    if streamed.is_some_and(|call| call.start <= latest_start) { u64::MAX } else { latest_start }
}

/// Where a handler returned a stream, the turn lasts until its last step ends.
pub fn follow(nodes: &mut [Node<'_>]) {
    let (root, rest) = nodes.split_first_mut().expect("a root");
    let extent = |node: &Node<'_>| Extent { role: node.role, start: node.start, end: node.end };
    if horizon(extent(root), root.failed(), rest.iter().filter(|node| !node.gone).map(extent)) < u64::MAX {
        return;
    }
    for step in rest.iter().filter(|node| node.is_step()) {
        if step.start <= root.end + STREAM_PAUSES {
            root.end = root.end.max(step.end);
        }
    }
}
