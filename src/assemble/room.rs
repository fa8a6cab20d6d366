//! Who gives way when room runs out: traces with no agent work, and then the service that holds most.

use std::collections::BinaryHeap;

use super::{
    Assembler, Job, Reason,
    entry::{Holder, Stage},
    jobs::Purpose,
    table::Usage,
};
use crate::{id::TraceId, turn::Nanos};

/// Room is made in steps of these parts of it, so that choosing who gives way is not done for every trace.
const EVICTION_STEP: usize = 32;
const FORGETTING_STEP: usize = 256;
/// Traces with no agent work keep this part of what is remembered. The root of a stream is one until its steps come.
const NO_AGENT_WORK_PART: usize = 8;
/// Remembered traces are looked through this many times in an idle limit, at most.
const EXPIRIES: u64 = 16;

impl Assembler {
    /// Hands out traces to be closed early, so that `wanted` bytes will be free when they are back.
    ///
    /// Turns that are settling are spared. They will free their room soon, and refusing a request loses nothing, where
    /// closing a turn early loses its wall clock.
    pub fn evict(&mut self, wanted: usize, now: Nanos) -> Vec<Job> {
        let mut jobs = Vec::new();
        if self.has_room(wanted) {
            return jobs;
        }
        let step = self.context.limits.open_bytes() / EVICTION_STEP;
        for stage in [Stage::Settling, Stage::Waiting] {
            while let Some((_, id)) = self.traces.first_in(Holder::NoAgentWork, stage)
                && !self.will_have_room(wanted + step)
            {
                jobs.push(self.lend(id, Purpose::CloseAll(Reason::NoAgentWork), now));
            }
        }
        while let Some(holder) = self.must_give_way().filter(|_| !self.will_have_room(wanted)) {
            let target = self.traces.all().of(Stage::Lent) + step;
            while let Some((_, id)) = self.traces.first_in(holder, Stage::Waiting)
                && self.traces.all().of(Stage::Lent) < target
            {
                self.give_away_copies(&[id], Purpose::Evict, now);
                jobs.push(self.lend(id, Purpose::Evict, now));
            }
        }
        jobs
    }

    /// Whether the room will be there once the closers are done, if they close what they have.
    fn will_have_room(&self, bytes: usize) -> bool {
        self.open_bytes() - self.traces.all().of(Stage::Lent) + bytes <= self.context.limits.open_bytes()
    }

    /// The service whose waiting traces are to be closed, if waiting is what fills the room.
    fn must_give_way(&self) -> Option<Holder> {
        let waiting = |usage: &Usage| usage.of(Stage::Waiting);
        let (largest, usage) = self.traces.holders().max_by_key(|&(holder, usage)| (usage.open_bytes(), holder))?;
        if waiting(&usage) > usage.open_bytes() / 2 {
            return Some(largest);
        }
        // Many small services that all wait in vain must not shut out a large one that does not.
        let is_clogged = waiting(&self.traces.all()) > self.context.limits.open_bytes() / 4 * 3;
        let most_waiting = self.traces.holders().max_by_key(|(holder, usage)| (waiting(usage), *holder));
        most_waiting.filter(|_| is_clogged).map(|(holder, _)| holder)
    }

    /// Forgets closed traces, each holder's oldest first, until everything fits.
    pub(super) fn forget_for_room(&mut self) {
        let limit = self.context.limits.trace_bytes();
        let used = |this: &Self| this.open_bytes() + this.traces.all().remembered_bytes();
        if used(self) <= limit {
            return;
        }
        let claim = |this: &Self, holder: Holder| {
            let bytes = this.traces.usage(holder).remembered_bytes();
            let is_over_its_part = bytes > this.traces.all().remembered_bytes() / NO_AGENT_WORK_PART;
            match holder {
                Holder::NoAgentWork => (if is_over_its_part { usize::MAX } else { 0 }, holder),
                Holder::Service(_) => (bytes, holder),
            }
        };
        let mut largest: BinaryHeap<_> = self.traces.holders().map(|(holder, _)| claim(self, holder)).collect();
        while used(self) > limit - limit / FORGETTING_STEP
            && let Some((_, holder)) = largest.pop()
        {
            if let Some((_, id)) = self.traces.first_in(holder, Stage::Closed) {
                self.forget(id, true);
                largest.push(claim(self, holder));
            }
        }
    }

    /// Forgets the traces that have been closed for the idle limit.
    pub(super) fn forget_expired(&mut self, now: Nanos) {
        if now < self.next_expiry {
            return;
        }
        let (idle, mut next) = (self.context.waits.idle, Nanos::MAX);
        for holder in self.traces.holders().map(|(holder, _)| holder).collect::<Vec<_>>() {
            while let Some((closed, id)) = self.traces.first_in(holder, Stage::Closed) {
                if closed + idle > now {
                    next = next.min(closed + idle);
                    break;
                }
                self.forget(id, false);
            }
        }
        self.next_expiry = next.max(now + Nanos(idle.0 / EXPIRIES));
        self.traces.shrink();
    }

    /// A trace that goes before its time leaves its span ids behind, and so does one whose turn was incomplete. One with
    /// no agent work leaves nothing, unless it may have been the start of a turn.
    fn forget(&mut self, id: TraceId, is_early: bool) {
        let entry = self.traces.remove(id);
        if entry.holder == Holder::NoAgentWork {
            if entry.was_cut_short {
                self.forgotten.note_dropped(id);
            }
        } else if is_early || entry.kept.is_awaited() {
            self.forgotten.insert(id, &entry.kept.into_remains(self.forgotten.ids_per_trace()));
        }
    }
}
