//! The critical path among one node's children.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{NONE, PROMPTLY, node::Node};
use crate::{
    trace::{Role, TOLERANCE},
    turn::{Step, StepStatus},
};

/// A child, and the steps in it. One that holds no step is its own work.
#[derive(Clone, Copy)]
pub struct Child {
    pub node: u32,
    pub parent: u32,
    pub start: u64,
    pub end: u64,
    pub work_start: u64,
    pub work_end: u64,
    /// The step that starts first, and the one that ends last, or [`NONE`].
    pub lead: u32,
    pub tail: u32,
}

/// A child on the path, and the time for which it holds it.
#[derive(Clone, Copy)]
pub struct Hop {
    /// Its place among the children.
    pub child: u32,
    pub from: u64,
    pub to: u64,
    pub limit: Limit,
}

/// The most that shortening a child can save, given the children off the path.
#[derive(Clone, Copy)]
pub struct Limit {
    pub alone: u64,
    /// If the steps beside it that have its name took no time either.
    pub jointly: u64,
}

impl Limit {
    pub const NONE: Self = Self { alone: u64::MAX, jointly: u64::MAX };

    pub fn within(self, outer: Self) -> Self {
        Self { alone: self.alone.min(outer.alone), jointly: self.jointly.min(outer.jointly) }
    }
}

/// One level of the tree.
pub struct Level<'l, 'a> {
    pub nodes: &'l [Node<'a>],
    pub steps: &'l [Step],
    /// By the start of their work, which is not after `end`.
    pub children: &'l [Child],
    /// Children that hold no steps, where `children` are those that do.
    pub plain: &'l [Child],
    pub end: u64,
    /// The level is the root's, and the root failed.
    pub gave_up: bool,
}

/// The chain of one level. It keeps its buffers from one level to the next.
#[derive(Default)]
pub struct Chain {
    /// In order of time.
    pub hops: Vec<Hop>,
    /// What came before each child, and last what came before the level's end.
    pub before: Vec<u32>,
    running: BinaryHeap<Reverse<(u64, Reverse<u32>)>>,
    /// The tools that started since the last model call did.
    tools: Vec<u32>,
}

impl Chain {
    pub fn find(&mut self, level: &Level<'_, '_>) {
        self.hops.clear();
        if level.children.is_empty() {
            return;
        }
        self.hops.reserve_exact(level.children.len());
        self.find_predecessors(level);
        let (mut next_start, mut next_work) = (level.end, level.end);
        let mut at = self.before[level.children.len()];
        while let Some(child) = level.children.get(at as usize) {
            // Where two wrappers overlap, the earlier holds the path for as long as its steps run.
            let boundary = child.work_end.max(next_start).min(next_work);
            if let Some(next) = self.hops.last_mut() {
                next.from = next.from.max(boundary).min(next.to);
            }
            let to = child.end.min(boundary);
            let from = child.start.min(to);
            self.hops.push(Hop { child: at, from, to, limit: Limit::NONE });
            (next_start, next_work) = (from, child.work_start.min(to));
            at = self.before[at as usize];
        }
        self.hops.reverse();
    }

    fn find_predecessors(&mut self, level: &Level<'_, '_>) {
        let role = |step: u32| level.nodes.get(step as usize).map(|node| node.role);
        self.before.clear();
        self.running.clear();
        self.tools.clear();
        // Among those that ended together, the longest explains the most.
        let mut ended: Option<(u64, Reverse<u32>)> = None;
        let mut streaming: Option<u32> = None;
        let mut held: Option<(Option<u32>, u32)> = None;
        for at in 0..=level.children.len() as u32 {
            let child = level.children.get(at as usize);
            let now = child.map_or(level.end, |child| child.work_start);
            while let Some(&Reverse(next)) = self.running.peek().filter(|next| next.0.0 <= now + TOLERANCE) {
                ended = ended.max(Some(next));
                self.running.pop();
            }
            let last = ended.map(|(_, Reverse(last))| last);
            let holder = match child.map(|child| role(child.lead)) {
                Some(Some(Role::Tool)) => streaming.filter(|&call| level.is_streaming(call, now, last)),
                Some(Some(Role::Model)) => {
                    // Model calls that start together waited for the same tool.
                    let again = held.filter(|&(after, tool)| after == last && level.is_running(tool, now));
                    let tool = level.awaited_tool(&self.tools, now, last).or(again.map(|(_, tool)| tool));
                    held = tool.map(|tool| (last, tool));
                    self.tools.clear();
                    tool
                }
                Some(_) => None,
                None if level.gave_up => (0..at).rev().find(|&child| level.is_running(child, now)),
                None => self.tools.iter().copied().find(|&tool| level.is_running(tool, now) && level.timed_out(tool)),
            };
            self.before.push(holder.or(last).unwrap_or(NONE));

            let Some(child) = child else { break };
            self.running.push(Reverse((child.end, Reverse(at))));
            if child.work_end < child.end {
                self.running.push(Reverse((child.work_end, Reverse(at))));
            }
            match role(child.tail) {
                Some(Role::Tool) => self.tools.push(at),
                Some(Role::Model) if streaming.is_none_or(|call| level.child(call).work_end <= child.work_end) => {
                    streaming = Some(at);
                }
                _ => {}
            }
        }
    }
}

impl Level<'_, '_> {
    pub fn child(&self, at: u32) -> &Child {
        &self.children[at as usize]
    }

    pub fn tail(&self, at: u32) -> Option<&Node<'_>> {
        self.nodes.get(self.child(at).tail as usize)
    }

    /// Whether two children each are or hold one step, and those count under one name.
    pub fn have_one_name(&self, a: u32, b: u32) -> bool {
        let name = |at: u32| {
            let only = self.tail(at).filter(|_| self.child(at).lead == self.child(at).tail)?;
            Some(self.steps[only.step as usize].identity())
        };
        name(a).is_some_and(|first| Some(first) == name(b))
    }

    fn is_running(&self, at: u32, now: u64) -> bool {
        self.tail(at).is_some_and(|step| step.start + TOLERANCE < now && now + TOLERANCE < step.end)
    }

    fn timed_out(&self, at: u32) -> bool {
        self.tail(at).is_some_and(|step| step.status == StepStatus::Timeout)
    }

    /// Whether a model call can have asked for a tool that starts `now`, and no other has just done so.
    fn is_streaming(&self, call: u32, now: u64, last: Option<u32>) -> bool {
        let just_asked =
            |last| self.tail(last).is_some_and(|step| step.role == Role::Model && step.end + PROMPTLY >= now);
        let is_answering = |step: &Node<'_>| step.said.first_token <= Some(now + TOLERANCE);
        self.is_running(call, now) && self.tail(call).is_some_and(is_answering) && !last.is_some_and(just_asked)
    }

    /// The tool, still running, that a model call starting `now` had been waiting for.
    fn awaited_tool(&self, tools: &[u32], now: u64, last: Option<u32>) -> Option<u32> {
        let mut running = tools.iter().copied().filter(|&tool| self.is_running(tool, now));
        if let Some(tool) = running.clone().find(|&tool| self.timed_out(tool)) {
            return Some(tool);
        }
        let tool = running.next()?;
        // Something else explains the wait if it ran for most of it.
        let since = self.child(tool).work_start;
        let halfway = since + (now - since) / 2;
        let plain = self.plain[..self.plain.partition_point(|plain| plain.work_start < now)].last();
        let explains = |other: &Child| other.end > halfway && other.end <= now + TOLERANCE;
        let explained = last.is_some_and(|last| self.child(last).work_end > halfway)
            || plain.is_some_and(|plain| explains(plain) && plain.start <= halfway);
        (!explained).then_some(tool)
    }
}
