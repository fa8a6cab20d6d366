//! Taking in a request: all of it or none.

use std::sync::atomic::Ordering::Relaxed;

use super::{
    Assembler, Held, load,
    shard::{Stage, TRACE_BYTES},
};
use crate::{dialect::Batch, id::TraceId, turn::Nanos};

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
                        entry.reopen(now);
                        for &key in keys.iter().filter(|_| held_bytes > 0) {
                            if let Ok(at) = held.binary_search_by_key(&(key as u32), |(at, _)| *at) {
                                let span =
                                    Held { span: held[at].1.span, request: std::mem::take(&mut held[at].1.request) };
                                entry.held_bytes += span.bytes() as u32;
                                entry.held.push(span);
                            }
                        }
                    });
                    shard.check_later_if_lone(id, records, now);
                }
            });
        }
        held.clear();
        self.settling.fetch_sub(needed as isize, Relaxed);

        self.calls.lock().add(&batch.spans, batch.trace_ids.iter().copied(), now, now - self.settle - self.settle);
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
    pub(super) fn forget_for_room(&self) {
        let mut forgot = true;
        while forgot && self.open_bytes() + load(&self.remembered) > self.limit {
            forgot = false;
            for shard in &self.shards {
                self.change(shard, |shard| {
                    for _ in 0..4 {
                        let Some(id) = shard.pop(Stage::Closed, Nanos(u64::MAX)) else { break };
                        shard.forget(id, true);
                        forgot = true;
                    }
                });
            }
        }
    }
}
