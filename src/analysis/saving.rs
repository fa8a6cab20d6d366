//! How much shortening a child on the path can save before one off the path holds things up instead.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    NONE,
    chain::{Chain, Level},
};
use crate::trace::{Role, TOLERANCE};

/// Sets the limit of each hop.
///
/// A child off the path leaves it after some hop and rejoins it at the first hop that starts after the child ends.
/// Shortening a hop in between does not move the child, so it saves at most the time that the child had to spare.
pub fn limit(chain: &mut Chain, level: &Level<'_, '_>) {
    let Chain { hops, before, .. } = chain;
    if hops.is_empty() {
        return;
    }
    // For each child, the first hop that does not move it.
    let mut unmoved_from = Vec::new();
    let mut bypasses = Vec::new();
    let mut passed = 0;
    let all_on_path = hops.len() == level.children.len();
    for (at, child) in (0..).zip(level.children) {
        let hop = hops.get(passed).filter(|hop| hop.child == at);
        passed += usize::from(hop.is_some());
        let first = match (hop, before[at as usize]) {
            (Some(_), _) => passed,
            (None, NONE) => 0,
            (None, earlier) => unmoved_from[earlier as usize],
        };
        if !all_on_path {
            unmoved_from.push(first);
        }
        // The rest of a model call that a tool took the path from must still finish. A tool given up on need not.
        let is_awaited = match hop {
            Some(hop) => {
                child.work_end > hop.to + TOLERANCE && level.tail(at).is_some_and(|step| step.role == Role::Model)
            }
            None => true,
        };
        let end = if child.end <= level.end + TOLERANCE { child.end } else { child.work_end };
        if is_awaited && end <= level.end + TOLERANCE {
            let rejoins = hops.partition_point(|hop| level.child(hop.child).work_start + TOLERANCE < end);
            if first < rejoins {
                bypasses.push((first, hops[rejoins - 1].to.saturating_sub(end), rejoins));
            }
        }
    }
    bypasses.sort_unstable_by_key(|&(first, ..)| Reverse(first));
    let mut open = BinaryHeap::new();
    for (at, hop) in hops.iter_mut().enumerate() {
        while let Some((_, spare, rejoins)) = bypasses.pop_if(|(first, ..)| *first <= at) {
            open.push(Reverse((spare, rejoins)));
        }
        while open.peek().is_some_and(|&Reverse((_, rejoins))| rejoins <= at) {
            open.pop();
        }
        hop.limit = open.peek().map_or(u64::MAX, |&Reverse((spare, _))| spare);
    }
}
