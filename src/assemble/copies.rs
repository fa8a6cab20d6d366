//! A model call that is a trace of its own, and also part of a turn.

use super::{Assembler, shard::Stage};
use crate::{
    id::{SpanId, TraceId},
    trace::{Call, Flags, Record, Role, Trace, digest},
    turn::Nanos,
};

impl Assembler {
    /// Looks for copies of the parentless model calls that arrived by `latest`.
    pub(super) fn check_lone_calls(&self, latest: Nanos, now: Nanos) {
        let mut due = Vec::new();
        for shard in &self.shards {
            let mut shard = shard.lock();
            due.extend(std::iter::from_fn(|| shard.pop(Stage::Lone, latest)));
        }
        if !due.is_empty() && !std::mem::replace(&mut self.calls.lock().is_started, true) {
            self.log_recent_calls(now);
        }
        // The order decides which of two lone copies remains, so it must not be that of the shards, which is random.
        due.sort_unstable();
        due.into_iter().for_each(|id| self.give_away_copies(id));
    }

    /// Where a trace's parentless model call is also in another trace, that one gets its facts and counts it.
    fn give_away_copies(&self, id: TraceId) {
        let own = self.shard(self.hash(id));
        let mut calls = Trace::default();
        if let Some(entry) = own.lock().traces.get(&id) {
            let is_new_call =
                |record: &&Record| record.role == Role::Model && !record.flags.intersects(Flags::SEEN | Flags::COUNTED);
            let is_resent = |record: &&Record| entry.kept.earlier.as_ref().is_some_and(|it| it.has(record.id));
            calls.extend(
                &entry.kept.trace,
                entry.kept.trace.records.iter().filter(is_new_call).filter(|call| !is_resent(call)),
            );
        }
        calls.deduplicate();
        let mut given = Vec::new();
        for record in &calls.records {
            let Some(host) = self.calls.lock().yield_to_copy(id, &Call::of(&calls, record)) else { continue };
            given.push(record.id);
            let flags = record.flags | Flags::BORROWED | Flags::SEEN;
            let copy = Record { id: SpanId(record.id.0 ^ digest(&id.0)), parent: host.span, flags, ..*record };
            self.change(self.shard(self.hash(host.trace)), |shard| {
                if shard.traces.get(&host.trace).is_some_and(|entry| entry.stage != Stage::Closed) {
                    shard.update(host.trace, |entry| entry.kept.trace.extend(&calls, [&copy].into_iter()));
                }
            });
        }
        if let Some(entry) = own.lock().traces.get_mut(&id) {
            for record in entry.kept.trace.records.iter_mut().filter(|record| given.binary_search(&record.id).is_ok()) {
                record.flags |= Flags::COUNTED;
            }
        }
    }

    /// Fills the log with what arrived before it started, oldest first. A call logged twice does no harm.
    fn log_recent_calls(&self, now: Nanos) {
        // Traces that the last run closed have the time zero, and stay out: one may have given its call away already.
        let oldest = now - self.settle - self.settle - self.settle;
        let mut recent = Vec::new();
        for shard in &self.shards {
            let shard = shard.lock();
            let traces = shard.traces.iter().filter(|(_, entry)| entry.stage != Stage::Closed || entry.since > oldest);
            recent.extend(traces.map(|(&id, entry)| (entry.stage != Stage::Closed, entry.since, id)));
        }
        recent.sort_unstable();
        for (_, since, id) in recent {
            if let Some(entry) = self.shard(self.hash(id)).lock().traces.get(&id) {
                self.calls.lock().add(&entry.kept.trace, std::iter::repeat(id), since, Nanos::ZERO);
            }
        }
    }
}
