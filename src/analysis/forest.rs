//! Which span is whose parent, and which spans are roots.

use bumpalo::Bump;
use hashbrown::HashMap;

use super::{NONE, session};
use crate::{
    id::SpanId,
    otlp::Kind,
    trace::{Fact, Flags, Record, Role, TOLERANCE, Trace},
};

/// What a trace still waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rooting {
    /// Every part has a root.
    Rooted,
    /// A root's parent is in the same process, and has not arrived.
    AbsentParent,
    /// A part has no root, or outlives the root that it joined, so that its own parent must still be running.
    Rootless,
}

/// Where one record stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub parent: u32,
    /// The record's root, or [`NONE`] in a part that has none.
    pub root: u32,
    /// Put right for clock skew.
    pub start: u64,
    pub end: u64,
    /// The start, but never before the parent's, so that parents sort first.
    pub from: u64,
    depth: u32,
    /// Its own parent is absent, and it has been put under a root.
    joined: bool,
    rootless: bool,
    visit: Visit,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    New,
    Climbing,
    Done,
}

/// The shape of one trace. It keeps its buffers from one trace to the next.
#[derive(Default)]
pub struct Forest {
    /// By record.
    pub(super) links: Vec<Link>,
    /// Records by root, and within a root by start, parents first.
    pub(super) order: Vec<u32>,
    /// Roots whose parent is absent.
    orphan_roots: Vec<u32>,
    scratch: Vec<u32>,
}

impl Forest {
    /// Links a trace whose records are sorted by id and unique.
    pub fn link(&mut self, trace: &Trace) -> Rooting {
        let records = &trace.records;
        self.links.clear();
        self.links.extend(records.iter().map(|record| {
            let found = records.binary_search_by_key(&record.parent, |parent| parent.id);
            let parent = found.ok().filter(|_| record.parent != record.id).map_or(NONE, |parent| parent as u32);
            Link { parent, start: record.start, end: record.end, ..Link::default() }
        }));
        if records.iter().any(|record| record.flags.contains(Flags::HAS_PARENT_STEP)) {
            self.follow_parent_steps(trace);
        }
        self.join_orphans(records);
        self.order_parents_first();

        let outlives = |link: &Link| link.joined && link.end > records[link.parent as usize].end + TOLERANCE;
        if self.links.iter().any(|link| link.rootless || outlives(link)) {
            Rooting::Rootless
        } else if self.orphan_roots.iter().any(|&root| !records[root as usize].flags.contains(Flags::REMOTE_PARENT)) {
            Rooting::AbsentParent
        } else {
            Rooting::Rooted
        }
    }

    /// The roots whose callers' spans have not arrived.
    pub fn uncalled<'a>(&'a self, trace: &'a Trace) -> impl Iterator<Item = &'a Record> {
        self.orphan_roots.iter().map(|&root| &trace.records[root as usize])
    }

    /// The spans whose callers' spans have arrived from another process.
    pub fn called<'a>(&'a self, trace: &'a Trace) -> impl Iterator<Item = &'a Record> {
        let arrived = |link: &Link| link.parent != NONE && !link.joined;
        let pairs = trace.records.iter().zip(&self.links);
        pairs
            .filter(move |(record, link)| record.flags.contains(Flags::REMOTE_PARENT) && arrived(link))
            .map(|pair| pair.0)
    }

    /// Hand-made spans can name their parent by step id. Some name the step before instead, which is no parent.
    fn follow_parent_steps(&mut self, trace: &Trace) {
        let step_id = |record: &Record| trace.facts(record).number(Fact::StepId).unwrap_or(record.id.0);
        let steps: HashMap<_, _, ahash::RandomState> = trace.records.iter().map(step_id).zip(0_u32..).collect();
        for (record, link) in trace.records.iter().zip(&mut self.links) {
            if let Some(&named) = trace.facts(record).number(Fact::ParentStepId).and_then(|id| steps.get(&id)) {
                let parent = &trace.records[named as usize];
                let covers = parent.start <= record.start && record.end <= parent.end + TOLERANCE;
                if covers && record.start < parent.end && parent.id != record.id {
                    link.parent = named;
                }
            }
        }
    }

    fn join_orphans(&mut self, records: &[Record]) {
        let tops = &mut self.scratch;
        tops.clear();
        tops.extend((0..).zip(&self.links).filter(|(_, link)| link.parent == NONE).map(|(at, _)| at));
        // A true root may start a rounding later than what it covers.
        tops.sort_unstable_by_key(|&at| {
            let record = &records[at as usize];
            let lead = if record.parent == SpanId::NONE { TOLERANCE } else { 0 };
            (record.start.saturating_sub(lead), !record.may_be_root(), u64::MAX - record.end, at)
        });
        self.orphan_roots.clear();
        // Of the roots so far, the one that ends last: among all, and among those with no remote parent.
        let (mut any, mut local) = (None::<u32>, None::<u32>);
        let end = |root: u32| records[root as usize].end;
        for &at in tops.iter() {
            let (record, link) = (&records[at as usize], &mut self.links[at as usize]);
            let remote = record.flags.contains(Flags::REMOTE_PARENT);
            if record.parent != SpanId::NONE {
                if let Some(root) = (if remote { local } else { any }).filter(|&root| record.start < end(root)) {
                    (link.parent, link.joined) = (root, true);
                    continue;
                }
                if !record.may_be_root() {
                    link.rootless = true;
                    continue;
                }
                self.orphan_roots.push(at);
            }
            any = any.filter(|&root| end(root) >= record.end).or(Some(at));
            if !remote {
                local = local.filter(|&root| end(root) >= record.end).or(Some(at));
            }
        }
    }

    /// Climbs from each record to one that is placed, and places those passed. A loop is cut, and has no root.
    fn order_parents_first(&mut self) {
        self.order.clear();
        for first in 0..self.links.len() as u32 {
            self.scratch.clear();
            let mut at = first;
            while at != NONE && self.links[at as usize].visit == Visit::New {
                self.links[at as usize].visit = Visit::Climbing;
                self.scratch.push(at);
                at = self.links[at as usize].parent;
            }
            if let Some(&last) = self.scratch.last()
                && at != NONE
                && self.links[at as usize].visit == Visit::Climbing
            {
                let link = &mut self.links[last as usize];
                (link.parent, link.rootless) = (NONE, true);
            }
            for &passed in self.scratch.iter().rev() {
                self.links[passed as usize].visit = Visit::Done;
                self.order.push(passed);
            }
        }
    }

    /// Puts clocks right, finds each record's root, and sorts `order`. Ignored spans leave it.
    pub(super) fn divide(&mut self, records: &[Record], scratch: &Bump) {
        for &at in &self.order {
            let (record, mut link) = (&records[at as usize], self.links[at as usize]);
            if let Some(above) = self.links.get(link.parent as usize) {
                let parent = &records[link.parent as usize];
                link.start = unskewed_start(record, &link, parent, above);
                link.end = link.start + (record.end - record.start);
                link.depth = above.depth + 1;
                let root_end = self.links.get(above.root as usize).map(|root| root.end + TOLERANCE);
                let queued = record.kind == Kind::Consumer && root_end.is_some_and(|end| link.end > end);
                if parent.role == Role::Session || queued {
                    link.parent = NONE;
                } else if parent.role == Role::Ignore {
                    (link.parent, link.rootless) = (above.parent, above.rootless);
                }
            }
            (link.root, link.from) = match self.links.get(link.parent as usize) {
                Some(above) => (above.root, link.start.max(above.from)),
                None => (if link.rootless { NONE } else { at }, link.start),
            };
            self.links[at as usize] = link;
        }
        let links = &mut self.links;
        self.order.retain(|&at| records[at as usize].role != Role::Ignore);
        self.order.sort_unstable_by_key(|&at| (links[at as usize].from, links[at as usize].depth, at));
        session::divide(records, links, &self.order, scratch);
        self.order.sort_by_key(|&at| links[at as usize].root);
    }
}

/// A span that another host timed, and that does not fit in its parent, is centred in it. Its own children follow.
fn unskewed_start(record: &Record, link: &Link, parent: &Record, above: &Link) -> u64 {
    if link.joined {
        return record.start;
    }
    if record.clock == parent.clock {
        return (record.start + above.start).saturating_sub(parent.start);
    }
    let starts_within = record.start + TOLERANCE >= above.start && record.start <= above.end;
    let fits = starts_within && record.end <= above.end + TOLERANCE;
    let queued = record.kind == Kind::Consumer || parent.kind == Kind::Producer;
    match (above.end - above.start).checked_sub(record.end - record.start) {
        _ if fits || queued => record.start,
        Some(room) => above.start + room / 2,
        // No shift can make it fit: it outlives its parent, as when a caller gives up.
        None if starts_within => record.start,
        None => above.start,
    }
}
