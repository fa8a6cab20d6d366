//! How much shortening a child on the path can save before one off the path holds things up instead.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    NONE,
    chain::{Chain, Level, Limit},
};
use crate::trace::{Role, TOLERANCE};

/// Comparisons, for each child, that may be spent on looking past steps of the same name. After that the limit of the
/// step alone stands in, which is never higher.
const EFFORT: usize = 64;

/// A child off the path. Ordered by the time that it has to spare.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bypass {
    spare: u64,
    /// The hops that it runs beside.
    first: usize,
    rejoins: usize,
    child: u32,
    /// How much sooner it would end if steps with its name took no time.
    gain: u64,
}

/// It keeps its buffers from one level to the next.
#[derive(Default)]
pub struct Bypasses {
    all: Vec<Bypass>,
    /// For each child, the first hop that does not move it, and its gain if it is off the path.
    branches: Vec<(usize, u64)>,
    open: BinaryHeap<Reverse<Bypass>>,
}

/// Sets the limits of each hop.
///
/// A child off the path leaves it after some hop and rejoins it at the first hop that starts after the child ends.
/// Shortening a hop in between does not move the child, so it saves at most the time that the child had to spare.
pub fn limit(chain: &mut Chain, level: &Level<'_, '_>, buffers: &mut Bypasses) {
    let Bypasses { all: bypasses, branches, open } = buffers;
    find(chain, level, bypasses, branches);
    if bypasses.is_empty() {
        return;
    }
    bypasses.sort_unstable_by_key(|bypass| Reverse(bypass.first));
    open.clear();
    let mut effort = EFFORT * level.children.len();
    for (at, hop) in chain.hops.iter_mut().enumerate() {
        while let Some(bypass) = bypasses.pop_if(|bypass| bypass.first <= at) {
            open.push(Reverse(bypass));
        }
        while open.peek().is_some_and(|Reverse(bypass)| bypass.rejoins <= at) {
            open.pop();
        }
        let Some(Reverse(tightest)) = open.peek() else { continue };
        hop.limit = Limit { alone: tightest.spare, jointly: tightest.spare };
        if level.have_one_name(tightest.child, hop.child) && open.len() <= effort {
            effort -= open.len();
            let gain = |other: &Bypass| if level.have_one_name(other.child, hop.child) { other.gain } else { 0 };
            let beside = open.iter().map(|Reverse(bypass)| bypass).filter(|bypass| bypass.rejoins > at);
            hop.limit.jointly = beside.map(|bypass| bypass.spare + gain(bypass)).min().unwrap_or(u64::MAX);
        }
    }
}

fn find(
    Chain { hops, before, .. }: &Chain,
    level: &Level<'_, '_>,
    bypasses: &mut Vec<Bypass>,
    branches: &mut Vec<(usize, u64)>,
) {
    bypasses.clear();
    branches.clear();
    let mut passed = 0;
    let all_on_path = hops.len() == level.children.len();
    for (at, child) in (0..).zip(level.children) {
        let hop = hops.get(passed).filter(|hop| hop.child == at);
        passed += usize::from(hop.is_some());
        let work = child.work_end - child.work_start;
        let (first, gain) = match (hop, before[at as usize]) {
            (Some(_), _) => (passed, 0),
            (None, NONE) => (0, work),
            (None, earlier) => {
                let (first, gain) = branches[earlier as usize];
                (first, work + if gain > 0 && level.have_one_name(earlier, at) { gain } else { 0 })
            }
        };
        if !all_on_path {
            branches.push((first, gain));
        }
        // The rest of a model call that a tool took the path from must still finish. A tool given up on need not.
        let is_awaited = hop.is_none_or(|hop| {
            child.work_end > hop.to + TOLERANCE && level.tail(at).is_some_and(|step| step.role == Role::Model)
        });
        let end = if child.end <= level.end + TOLERANCE { child.end } else { child.work_end };
        if is_awaited && end <= level.end + TOLERANCE {
            let rejoins = hops.partition_point(|hop| level.child(hop.child).work_start + TOLERANCE < end);
            if first < rejoins {
                bypasses.push(Bypass {
                    spare: hops[rejoins - 1].to.saturating_sub(end),
                    first,
                    rejoins,
                    child: at,
                    gain,
                });
            }
        }
    }
}
