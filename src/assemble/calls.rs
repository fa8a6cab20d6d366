//! Fingerprints of recent model calls, by which a call that is a trace of its own finds its copy in a turn.
//!
//! Most set-ups have no such calls, so the log starts with the first. Arrivals then only append to it, and the index is
//! brought up to date when somebody looks.

use std::collections::{BTreeSet, VecDeque};

use crate::{
    id::{SpanId, TraceId},
    trace::{Call, Role, Trace},
    turn::{Nanos, SECOND},
};

/// Two reports of one call end within this of each other.
const REACH: u64 = SECOND;
/// Calls compared on each side of the one looked up, among those with its token counts.
const NEIGHBOURS: usize = 32;
/// A key in a B-tree whose nodes are half full.
const INDEX_BYTES: usize = 56;

#[derive(Clone, Copy)]
pub struct Sighting {
    pub call: Call,
    pub trace: TraceId,
    pub span: SpanId,
    pub arrived: Nanos,
}

pub struct Calls {
    pub is_started: bool,
    log: VecDeque<Sighting>,
    /// How many sightings have left the log, and how many have ever been indexed.
    expired: u64,
    indexed: u64,
    /// Token counts, end and number of each sighting.
    index: BTreeSet<(u32, u64, u64)>,
    capacity: usize,
}

impl Calls {
    pub fn new(budget: usize) -> Self {
        let capacity = (budget / (size_of::<Sighting>() + INDEX_BYTES)).max(1);
        Self { is_started: false, log: VecDeque::new(), expired: 0, indexed: 0, index: BTreeSet::new(), capacity }
    }

    /// Adds the model calls among `spans`, and drops those that arrived before `oldest` or no longer fit.
    pub fn add(&mut self, spans: &Trace, traces: impl Iterator<Item = TraceId>, arrived: Nanos, oldest: Nanos) {
        if !self.is_started {
            return;
        }
        for (record, trace) in spans.records.iter().zip(traces).filter(|(record, _)| record.role == Role::Model) {
            while self.log.len() >= self.capacity || self.log.front().is_some_and(|first| first.arrived < oldest) {
                if let Some(first) = self.log.pop_front().filter(|_| self.expired < self.indexed) {
                    self.index.remove(&(first.call.usage, first.call.end, self.expired));
                }
                self.expired += 1;
            }
            self.log.push_back(Sighting { call: Call::of(spans, record), trace, span: record.id, arrived });
        }
    }

    /// The same call in another trace. If there is one, `trace` stops being a place where others can find it, so that
    /// of two lone copies one remains.
    pub fn yield_to_copy(&mut self, trace: TraceId, call: &Call) -> Option<Sighting> {
        let first = self.indexed.max(self.expired);
        for (number, sighting) in (first..).zip(self.log.range((first - self.expired) as usize..)) {
            self.index.insert((sighting.call.usage, sighting.call.end, number));
        }
        self.indexed = self.expired + self.log.len() as u64;

        let key = |end: u64| (call.usage, end, 0);
        let earlier = self.index.range(key(call.end.saturating_sub(REACH))..key(call.end)).rev().take(NEIGHBOURS);
        let later = self.index.range(key(call.end)..key(call.end + REACH)).take(NEIGHBOURS);
        let near: Vec<_> = earlier.chain(later).map(|&key| (key, self.log[(key.2 - self.expired) as usize])).collect();
        let copies =
            near.iter().map(|(_, other)| other).filter(|other| other.trace != trace && call.same_as(&other.call));
        let copy = *copies.min_by_key(|other| (call.distance(&other.call), other.trace, other.span))?;
        for (key, _) in near.iter().filter(|(_, other)| other.trace == trace) {
            self.index.remove(key);
        }
        Some(copy)
    }

    pub fn bytes(&self) -> usize {
        self.log.capacity() * size_of::<Sighting>() + self.index.len() * INDEX_BYTES
    }
}
