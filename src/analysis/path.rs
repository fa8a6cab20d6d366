//! The critical path through the whole tree.

use super::{
    NONE,
    chain::{Chain, Child, Level, Limit},
    node::Node,
    saving::{self, Bypasses},
};
use crate::turn::Step;

/// A wrapper that holds no step fills the gaps between steps, and is searched again for each. This many nodes' worth
/// of searching is free; past it, a wrapper of thousands of spans fills only its first few gaps.
const REVISITS: u32 = 4096;

/// Time that a node holds the path for.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub node: u32,
    pub from: u64,
    pub to: u64,
    limit: Limit,
    /// None of the node's children has any of it.
    own: bool,
}

/// What the path says about one node.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub critical: u64,
    pub saving: u64,
    pub joint_saving: u64,
    /// Where its children start among all children, those that hold steps first.
    first_child: u32,
    with_steps: u32,
    without: u32,
    size: u32,
    visits: u32,
}

/// It keeps its buffers from one turn to the next.
#[derive(Default)]
pub struct Path {
    /// They tile the root's time, in order, and each belongs to its node alone.
    pub stretches: Vec<Stretch>,
    /// By node.
    pub shares: Vec<Share>,
    children: Vec<Child>,
    pending: Vec<Stretch>,
    steps: Chain,
    plain: Chain,
    bypasses: Bypasses,
}

impl Path {
    pub fn walk(&mut self, nodes: &[Node<'_>], steps: &[Step]) {
        self.group_children(nodes);
        self.stretches.clear();
        // A node has a stretch and a gap before it. Growing these by doubling would leave as much again behind.
        self.stretches.reserve_exact(2 * nodes.len());
        self.pending.reserve_exact(2 * nodes.len());
        self.pending.push(Stretch { node: 0, from: nodes[0].start, to: nodes[0].end, limit: Limit::NONE, own: false });
        while let Some(stretch) = self.pending.pop() {
            let share = &mut self.shares[stretch.node as usize];
            if !stretch.own {
                share.critical += stretch.to - stretch.from;
                share.saving = share.critical.min(stretch.limit.alone).max(share.saving);
                share.joint_saving = share.critical.min(stretch.limit.jointly).max(share.saving);
            }
            if stretch.own || share.with_steps + share.without == 0 {
                self.stretches.push(stretch);
            } else {
                let first = self.pending.len();
                self.divide(nodes, steps, stretch);
                self.pending[first..].reverse();
            }
        }
    }

    /// Frees all but the stretches, before a large turn goes on to need more memory.
    pub fn keep_only_stretches(&mut self) {
        *self = Self { stretches: std::mem::take(&mut self.stretches), ..Self::default() };
    }

    fn group_children(&mut self, nodes: &[Node<'_>]) {
        self.shares.clear();
        self.shares.resize(nodes.len(), Share { size: 1, ..Share::default() });
        self.children.clear();
        self.children.extend((0..).zip(nodes).map(|(at, node)| {
            let step = if node.is_step() { at } else { NONE };
            let Node { parent, start, end, .. } = *node;
            Child { node: at, parent, start, end, work_start: start, work_end: end, lead: step, tail: step }
        }));
        for at in (1..nodes.len()).rev().filter(|&at| !nodes[at].gone) {
            let child = self.children[at];
            self.shares[child.parent as usize].size += self.shares[at].size;
            let parent = &mut self.children[child.parent as usize];
            if child.lead == NONE || parent.lead == child.parent {
                continue;
            }
            if parent.lead == NONE || child.work_start <= parent.work_start {
                (parent.lead, parent.work_start) = (child.lead, child.work_start);
            }
            if parent.tail == NONE || child.work_end > parent.work_end {
                (parent.tail, parent.work_end) = (child.tail, child.work_end);
            }
        }
        self.children.retain(|child| {
            child.parent != NONE
                && !nodes[child.node as usize].gone
                && child.work_start <= nodes[child.parent as usize].end
        });
        self.children.sort_unstable_by_key(|child| {
            (child.parent, child.lead == NONE, child.work_start, child.work_end, child.node)
        });
        for (at, child) in self.children.iter().enumerate().rev() {
            let share = &mut self.shares[child.parent as usize];
            share.first_child = at as u32;
            *if child.lead == NONE { &mut share.without } else { &mut share.with_steps } += 1;
        }
    }

    /// Shares out a stretch among the node's children and the node itself, in order of time.
    fn divide(&mut self, nodes: &[Node<'_>], steps: &[Step], whole: Stretch) {
        let (node, share) = (&nodes[whole.node as usize], self.shares[whole.node as usize]);
        let (children, rest) = self.children[share.first_child as usize..].split_at(share.with_steps as usize);
        let plain = &rest[..share.without as usize];
        let with_steps =
            Level { nodes, steps, children, plain, end: node.end, gave_up: whole.node == 0 && node.failed() };
        let without = Level { children: plain, plain: &[], gave_up: false, ..with_steps };
        for (chain, level) in [(&mut self.steps, &with_steps), (&mut self.plain, &without)] {
            chain.find(level);
            saving::limit(chain, level, &mut self.bypasses);
        }

        // What is inside a step does not have the step's name.
        let outer = if node.is_step() { Limit { jointly: whole.limit.alone, ..whole.limit } } else { whole.limit };
        let mut now = whole.from;
        let mut give = |node: u32, to: u64, limit: Limit, own: bool| {
            let to = to.min(whole.to);
            if to > now {
                self.pending.push(Stretch { node, from: now, to, limit: limit.within(outer), own });
                now = to;
            }
            now
        };
        let mut fillers = self.plain.hops.iter().peekable();
        for next in self.steps.hops.iter().map(Some).chain([None]) {
            // A plain span yields the time that it shares with a step, and has the gaps.
            let (gap_end, limit) = next.map_or((whole.to, Limit::NONE), |hop| (hop.from, hop.limit));
            while let Some(&filler) = fillers.peek().filter(|filler| filler.from < gap_end) {
                let to = filler.to.min(gap_end);
                let filling = without.child(filler.child).node;
                let share = &mut self.shares[filling as usize];
                if give(whole.node, filler.from, Limit::NONE, true) < to
                    && (share.size == 1 || share.visits < 4 + REVISITS / share.size)
                {
                    share.visits += 1;
                    give(filling, to, Limit { jointly: 0, ..filler.limit.within(limit) }, false);
                }
                if filler.to > gap_end {
                    break;
                }
                fillers.next();
            }
            give(whole.node, gap_end, Limit::NONE, true);
            if let Some(hop) = next {
                give(with_steps.child(hop.child).node, hop.to, hop.limit, false);
            }
        }
    }
}
