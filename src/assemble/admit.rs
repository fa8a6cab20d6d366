//! Taking in a request: all of it or none.

use std::sync::atomic::Ordering::Relaxed;

use super::{
    Assembler, Held, Kept,
    calls::Sighting,
    load,
    shard::{Entry, Shard, Stage, TRACE_BYTES},
};
use crate::{
    dialect::Batch,
    id::{SpanId, TraceId},
    trace::{Call, Record, Role},
    turn::Nanos,
};

/// What a trace's copy of its resource's facts is taken to need, before it has been made.
const RESOURCE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Full {
    /// It needs this many bytes, which open traces hold.
    ForNow(usize),
    /// It would not fit if nothing else were open.
    Always,
}

impl Assembler {
    /// The most that one request's records may take.
    pub fn largest_batch(&self) -> usize {
        self.open_limit / 3
    }

    /// `held` has spans of the batch, by their place in it and in that order. They are taken only if the batch is.
    pub fn admit(&self, batch: &Batch, held: &mut Vec<(u32, Held)>, now: Nanos) -> Result<(), Full> {
        // Sorting by hash brings together the spans of a trace, and the traces of a shard.
        let key = |(at, &id): (u64, &TraceId)| u64::from(self.hash(id)) << 32 | at;
        let mut order: Vec<u64> = (0..).zip(&batch.trace_ids).map(key).collect();
        order.sort_unstable();
        let id_of = |key: u64| batch.trace_ids[key as u32 as usize];
        let shard_of = |key: u64| self.shard((key >> 32) as u32);

        let traces = order.chunk_by(|a, b| a >> 32 == b >> 32).count();
        let held_bytes: usize = held.iter().map(|(_, held)| held.bytes()).sum();
        let needed = batch.bytes() + held_bytes + traces * (TRACE_BYTES + RESOURCE_BYTES);
        self.reserve(needed)?;

        let now = self.tick(now);
        for keys in order.chunk_by(|&a, &b| std::ptr::eq(shard_of(a), shard_of(b))) {
            self.change(shard_of(keys[0]), |shard| {
                for keys in keys.chunk_by(|&a, &b| id_of(a) == id_of(b)) {
                    let records = keys.iter().map(|&key| &batch.spans.records[key as u32 as usize]);
                    let id = id_of(keys[0]);
                    shard.counts.received += keys.len() as u64;
                    shard.update(id, |entry| {
                        entry.kept.trace.extend(&batch.spans, records.clone());
                        entry.kept.open_spans += keys.len() as u32;
                        reopen(entry, now);
                        for &key in keys.iter().filter(|_| held_bytes > 0) {
                            if let Ok(at) = held.binary_search_by_key(&(key as u32), |(at, _)| *at) {
                                let span =
                                    Held { span: held[at].1.span, request: std::mem::take(&mut held[at].1.request) };
                                entry.held_bytes += span.bytes() as u32;
                                entry.held.push(span);
                            }
                        }
                    });
                    check_later_if_lone(shard, id, records, now);
                }
            });
        }
        held.clear();
        self.settling.fetch_sub(needed as isize, Relaxed);

        let calls = batch.spans.records.iter().zip(&batch.trace_ids).filter(|(record, _)| record.role == Role::Model);
        let sighting = |(record, &trace): (&Record, _)| Sighting {
            call: Call::of(&batch.spans, record),
            trace,
            span: record.id,
            arrived: now,
        };
        self.calls.lock().add(calls.map(sighting), now - self.settle - self.settle);
        self.forget_for_room();
        Ok(())
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.open_bytes() + bytes <= self.open_limit
    }

    fn reserve(&self, needed: usize) -> Result<(), Full> {
        if needed > self.open_limit {
            return Err(Full::Always);
        }
        let settling = self.settling.fetch_add(needed as isize, Relaxed).max(0) as usize;
        if settling + load(&self.waiting) + needed > self.open_limit {
            self.settling.fetch_sub(needed as isize, Relaxed);
            return Err(Full::ForNow(needed));
        }
        Ok(())
    }

    /// Forgets the traces that closed first, a few from each shard in turn, until everything fits.
    fn forget_for_room(&self) {
        let mut forgot = true;
        while forgot && self.open_bytes() + load(&self.remembered) > self.limit {
            forgot = false;
            for shard in &self.shards {
                self.change(shard, |shard| {
                    for _ in 0..4 {
                        let Some(id) = shard.pop(Stage::Closed, Nanos(u64::MAX)) else { break };
                        shard.forget(id);
                        forgot = true;
                    }
                });
            }
        }
    }

    /// Hands over every trace, open or remembered, to be saved.
    pub fn save<E>(&self, mut each: impl FnMut(TraceId, &Kept) -> Result<(), E>) -> Result<(), E> {
        self.shards
            .iter()
            .try_for_each(|shard| shard.lock().traces.iter().try_for_each(|(&id, entry)| each(id, &entry.kept)))
    }

    /// Takes back a saved trace. Its open spans count as received, so that this process's account adds up too.
    pub fn resume(&self, id: TraceId, kept: Kept, now: Nanos) {
        let now = self.tick(now);
        let open = kept.trace.records.iter().filter(|_| kept.open_spans > 0);
        let sighting = |record: &Record| Sighting {
            call: Call::of(&kept.trace, record),
            trace: id,
            span: record.id,
            arrived: now,
        };
        self.calls.lock().add(open.clone().filter(|record| record.role == Role::Model).map(sighting), Nanos::ZERO);
        self.change(self.shard(self.hash(id)), |shard| check_later_if_lone(shard, id, open, now));
        self.change(self.shard(self.hash(id)), |shard| {
            shard.counts.received += u64::from(kept.open_spans);
            shard.update(id, |entry| {
                (entry.kept, entry.since) = (kept, now);
                if entry.kept.open_spans > 0 {
                    reopen(entry, now);
                }
            });
        });
        self.forget_for_room();
    }
}

fn reopen(entry: &mut Entry, now: Nanos) {
    if entry.stage == Stage::Closed {
        entry.opened = now;
    }
    (entry.stage, entry.since) = (Stage::Settling, now);
}

fn check_later_if_lone<'a>(shard: &mut Shard, id: TraceId, mut records: impl Iterator<Item = &'a Record>, now: Nanos) {
    if records.any(|record| record.role == Role::Model && record.parent == SpanId::NONE) {
        shard.enqueue(Stage::Lone, now, id);
    }
}
