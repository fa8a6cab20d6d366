//! Some of the traces, and the queues that say when each is next due.
//!
//! All traces in one stage wait equally long, so each queue is in order without sorting. A trace that moves on leaves
//! its old place behind, to be skipped.

use std::{collections::VecDeque, sync::Weak};

use hashbrown::HashMap;

use super::{Counts, Kept, forgotten::Forgotten};
use crate::{
    id::{SpanId, TraceId},
    trace::{Record, Role},
    turn::Nanos,
};

/// What a trace takes besides its records and facts: its entry, and its places in the table and the queues.
pub const TRACE_BYTES: usize = size_of::<Entry>() + 96;

/// How many traces [`Shard::warm`] reads at once, and how many lines of each.
pub const WARMED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Not a stage of its own: a check for a copy of the trace's parentless model call, just before it settles.
    Lone,
    Settling,
    NoParent,
    NoRoot,
    Closed,
}

impl Stage {
    pub const ALL: [Self; 5] = [Self::Lone, Self::Settling, Self::NoParent, Self::NoRoot, Self::Closed];
}

/// A span that forwarding holds back until its trace closes.
#[derive(Debug)]
pub struct Held {
    pub span: SpanId,
    pub request: Box<[u8]>,
}

impl Held {
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.request.len()
    }
}

pub struct Entry {
    pub kept: Kept,
    pub held: Vec<Held>,
    pub held_bytes: u32,
    /// When its last span arrived, or when it closed.
    pub since: Nanos,
    pub opened: Nanos,
    pub stage: Stage,
    /// It has closed once, and that gave turns.
    pub is_recountable: bool,
    /// Alive while those turns are held back from scrapers.
    pub unseen: Weak<()>,
}

impl Entry {
    pub fn bytes(&self) -> usize {
        TRACE_BYTES + self.kept.heap_bytes() + self.held_bytes as usize
    }

    pub fn reopen(&mut self, now: Nanos) {
        if self.stage == Stage::Closed {
            self.opened = now;
        }
        (self.stage, self.since) = (Stage::Settling, now);
    }

    fn is_at(&self, stage: Stage, since: Nanos) -> bool {
        (self.stage, self.since) == (stage, since)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Bytes {
    pub settling: isize,
    pub waiting: isize,
    pub remembered: isize,
}

pub struct Shard {
    pub traces: HashMap<TraceId, Box<Entry>, ahash::RandomState>,
    queues: [VecDeque<(Nanos, TraceId)>; 5],
    /// How many traces are in each stage.
    sizes: [usize; 5],
    pub forgotten: Forgotten,
    pub counts: Counts,
    /// Changes that the assembler's totals do not have yet.
    pub unreported: Bytes,
}

impl Shard {
    pub fn new(forgotten_budget: usize) -> Self {
        let (traces, queues, sizes, counts, unreported) = Default::default();
        Self { traces, queues, sizes, forgotten: Forgotten::new(forgotten_budget), counts, unreported }
    }

    /// Changes a trace, which is made if it is new, and keeps the queues and the accounts in step.
    pub fn update<T>(&mut self, id: TraceId, change: impl FnOnce(&mut Entry) -> T) -> T {
        let mut is_new = false;
        let entry = self.traces.entry(id).or_insert_with(|| {
            is_new = true;
            let kept = Kept { earlier: self.forgotten.get(id).map(Box::new), ..Kept::default() };
            let (since, opened) = Default::default();
            Box::new(Entry {
                kept,
                held: Vec::new(),
                held_bytes: 0,
                since,
                opened,
                stage: Stage::Closed,
                is_recountable: false,
                unseen: Weak::new(),
            })
        });
        let before = Standing::of(entry);
        let result = change(entry);
        let after = Standing::of(entry);
        if !is_new {
            self.account(before, -1);
        }
        self.account(after, 1);
        if is_new || (before.stage, before.since) != (after.stage, after.since) {
            self.enqueue(after.stage, after.since, id);
        }
        result
    }

    fn account(&mut self, standing: Standing, sign: isize) {
        *match standing.stage {
            Stage::Lone | Stage::Settling => &mut self.unreported.settling,
            Stage::NoParent | Stage::NoRoot => &mut self.unreported.waiting,
            Stage::Closed => &mut self.unreported.remembered,
        } += sign * standing.bytes as isize;
        let size = &mut self.sizes[standing.stage as usize];
        *size = size.wrapping_add_signed(sign);
        if standing.stage != Stage::Closed {
            self.counts.open_traces = self.counts.open_traces.wrapping_add_signed(sign as i64);
            self.counts.open_spans =
                self.counts.open_spans.wrapping_add_signed(sign as i64 * i64::from(standing.open_spans));
        }
    }

    pub fn check_later_if_lone<'a>(&mut self, id: TraceId, mut records: impl Iterator<Item = &'a Record>, now: Nanos) {
        if records.any(|record| record.role == Role::Model && record.parent == SpanId::NONE) {
            self.enqueue(Stage::Lone, now, id);
        }
    }

    fn enqueue(&mut self, stage: Stage, since: Nanos, id: TraceId) {
        let queue = &mut self.queues[stage as usize];
        queue.push_back((since, id));
        // Left-behind places would otherwise pile up for as long as the stage's wait.
        if stage != Stage::Lone && queue.len() > 3 * self.sizes[stage as usize] + 64 {
            queue.retain(|(since, id)| self.traces.get(id).is_some_and(|entry| entry.is_at(stage, *since)));
        }
    }

    /// When the first place in a stage's queue was taken.
    pub fn first(&self, stage: Stage) -> Option<Nanos> {
        self.queues[stage as usize].front().map(|&(since, _)| since)
    }

    /// The trace that has been longest in a stage, if it has been there since `latest` or before.
    pub fn pop(&mut self, stage: Stage, latest: Nanos) -> Option<TraceId> {
        while let Some((since, id)) = self.queues[stage as usize].pop_front_if(|(since, _)| *since <= latest) {
            if self.traces.get(&id).is_some_and(|entry| stage == Stage::Lone || entry.is_at(stage, since)) {
                return Some(id);
            }
        }
        None
    }

    /// Reads a little of each trace that is about to close. They went cold while they settled, and misses of the cache
    /// that come together overlap, where those of one trace after another would not.
    pub fn warm(&self, stage: Stage, latest: Nanos) {
        let ids = self.queues[stage as usize].iter().take_while(|(since, _)| *since <= latest);
        let mut entries = [None; WARMED];
        entries.iter_mut().zip(ids).for_each(|(entry, (_, id))| *entry = self.traces.get(id));
        let mut sum = 0;
        for trace in entries.iter().flatten().map(|entry| &entry.kept.trace) {
            sum = trace.records.iter().take(WARMED).fold(sum, |sum, record| sum ^ record.facts);
            sum = trace.buffer.iter().step_by(64).take(WARMED).fold(sum, |sum, &byte| sum ^ u32::from(byte));
        }
        std::hint::black_box(sum);
    }

    /// A trace that goes before its time leaves its span ids behind, and so does one whose turn was incomplete.
    pub fn forget(&mut self, id: TraceId, is_early: bool) {
        let Some(entry) = self.traces.remove(&id) else { return };
        self.account(Standing::of(&entry), -1);
        if is_early || entry.kept.is_awaited() {
            self.forgotten.insert(id, &entry.kept.into_earlier());
        }
    }

    /// Looks at the first few traces of each queue: a scrape must not walk them all. Those that have waited longest
    /// are nearly always the oldest.
    pub fn oldest_open(&self) -> Option<Nanos> {
        let open = [Stage::Settling, Stage::NoParent, Stage::NoRoot];
        let places = open.iter().flat_map(|&stage| self.queues[stage as usize].iter().take(256));
        places
            .filter_map(|(_, id)| self.traces.get(id))
            .filter(|entry| entry.stage != Stage::Closed)
            .map(|entry| entry.opened)
            .min()
    }
}

/// What the accounts hold of an entry.
#[derive(Clone, Copy)]
struct Standing {
    stage: Stage,
    since: Nanos,
    bytes: usize,
    open_spans: u32,
}

impl Standing {
    fn of(entry: &Entry) -> Self {
        Self { stage: entry.stage, since: entry.since, bytes: entry.bytes(), open_spans: entry.kept.open_spans }
    }
}
