//! Deciding that a trace is over, and analysing it.

use std::{panic::resume_unwind, sync::Weak, thread};

use super::{
    Assembler, Held, Reason, SHARDS, load,
    shard::{Entry, Shard, Stage, WARMED},
};
use crate::{
    analysis::{Analyser, Doubts, Forest, Outcomes, Rooting},
    id::TraceId,
    trace::{Fact, Flags, Record, Trace, digest},
    turn::{Nanos, Turn},
};

/// How many idle limits a service is expected to have callers for, after they were last seen, and for how many services.
const CALLERS_LAST: u64 = 4;
const CALLED_SERVICES: usize = 4096;
const END_OF_TIME: Nanos = Nanos(u64::MAX);

/// What one trace's closing gave.
#[derive(Default)]
pub struct Closed {
    pub turns: Vec<Turn>,
    pub held: Vec<Held>,
    /// The last run put these turns in the history.
    pub is_stored: bool,
    /// Whoever takes the turns may leave something here that is alive until scrapers can see them.
    pub unseen: Weak<()>,
}

/// Closes an assembler's traces, and hands each result to `out` before the counts show the trace as closed.
pub struct Closer<'a, Out> {
    assembler: &'a Assembler,
    analyser: Analyser,
    forest: Forest,
    /// See [`Doubts::blind`].
    blind: (u64, u64),
    closed: Closed,
    out: Out,
}

impl Assembler {
    /// Closes every trace, on all cores, where no more spans can come. The turns are in no order.
    pub fn finish(self, analyser: impl Fn() -> Analyser + Sync) -> Vec<Turn> {
        self.check_lone_calls(END_OF_TIME, END_OF_TIME);
        let threads = thread::available_parallelism().map_or(1, usize::from).min(SHARDS);
        let work = |first: usize| {
            let mut turns = Vec::new();
            let mut closer =
                Closer::new(&self, analyser(), (0, 0), |closed: &mut Closed| turns.append(&mut closed.turns));
            (first..SHARDS).step_by(threads).for_each(|shard| closer.close_shard(shard, Reason::Settled));
            turns
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (1..threads).map(|first| scope.spawn(move || work(first))).collect();
            let mut turns = work(0);
            for worker in workers {
                turns.append(&mut worker.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            turns
        })
    }
}

impl<'a, Out: FnMut(&mut Closed)> Closer<'a, Out> {
    pub fn new(assembler: &'a Assembler, analyser: Analyser, blind: (u64, u64), out: Out) -> Self {
        Self { assembler, analyser, forest: Forest::default(), blind, closed: Closed::default(), out }
    }

    pub fn close_due(&mut self, now: Nanos) {
        for stage in Stage::ALL {
            let Some(latest) = now.0.checked_sub(self.assembler.wait(stage).0).map(Nanos) else { continue };
            let reason = match stage {
                Stage::Lone => {
                    self.assembler.check_lone_calls(latest, now);
                    continue;
                }
                Stage::NoParent => Some(Reason::NoParent),
                Stage::NoRoot => Some(Reason::Idle),
                _ => None,
            };
            (0..SHARDS).for_each(|shard| self.drain(shard, stage, latest, now, reason));
        }
    }

    /// Closes every open trace as it stands, and forgets it.
    pub fn close_all(&mut self, reason: Reason) {
        self.assembler.check_lone_calls(END_OF_TIME, END_OF_TIME);
        (0..SHARDS).for_each(|shard| self.close_shard(shard, reason));
    }

    fn close_shard(&mut self, shard: usize, reason: Reason) {
        for stage in Stage::ALL {
            self.drain(shard, stage, END_OF_TIME, END_OF_TIME, Some(reason));
        }
    }

    /// Makes room for `wanted` bytes by closing the traces that have waited longest for a root.
    ///
    /// They are spared while they hold under half the room: settling traces will free theirs soon, and refusing a
    /// request loses nothing, where closing a trace early loses its wall clock.
    pub fn evict(&mut self, wanted: usize, now: Nanos) {
        let assembler = self.assembler;
        let limit = assembler.open_limit;
        let must_go = || {
            let waiting = load(&assembler.waiting);
            assembler.open_bytes() + wanted + limit / 32 > limit && (waiting > limit / 2 || waiting + wanted > limit)
        };
        for stage in [Stage::NoRoot, Stage::NoParent] {
            let oldest = |shard: usize| Some((assembler.shards[shard].lock().first(stage)?, shard));
            while let Some((since, shard)) = (0..assembler.shards.len()).filter_map(oldest).min().filter(|_| must_go())
            {
                while must_go() && self.advance(shard, stage, since, now, Some(Reason::Evicted)) {}
            }
        }
    }

    /// Takes the held spans of all traces, which stay open.
    pub fn release_held(&mut self) {
        for shard in &self.assembler.shards {
            self.closed.held.extend(shard.lock().traces.values_mut().flat_map(|entry| std::mem::take(&mut entry.held)));
            self.hand_on();
        }
    }

    fn hand_on(&mut self) {
        if !self.closed.turns.is_empty() || !self.closed.held.is_empty() {
            (self.out)(&mut self.closed);
            if let Some(turn) = self.closed.turns.first_mut() {
                self.analyser.recycle(turn);
            }
            self.closed.turns.clear();
            self.closed.held.clear();
        }
    }

    fn drain(&mut self, shard: usize, stage: Stage, latest: Nanos, now: Nanos, reason: Option<Reason>) {
        for done in 0.. {
            if !self.advance(shard, stage, latest, now, reason) {
                break;
            }
            if done % WARMED == 0 {
                self.assembler.shards[shard].lock().warm(stage, latest);
            }
        }
    }

    /// Moves on the next trace that is due. With a `reason`, it closes whatever it still waits for.
    fn advance(&mut self, shard: usize, stage: Stage, latest: Nanos, now: Nanos, reason: Option<Reason>) -> bool {
        let assembler = self.assembler;
        assembler.change(&assembler.shards[shard], |shard| {
            let Some(id) = shard.pop(stage, latest) else { return false };
            match stage {
                Stage::Closed => shard.forget(id, false),
                _ => self.settle(shard, id, now, reason),
            }
            self.hand_on();
            let unseen = std::mem::take(&mut self.closed.unseen);
            if let Some(entry) = (unseen.strong_count() > 0).then(|| shard.traces.get_mut(&id)).flatten() {
                entry.unseen = unseen;
            }
            true
        })
    }

    fn settle(&mut self, shard: &mut Shard, id: TraceId, now: Nanos, reason: Option<Reason>) {
        let result = shard.update(id, |entry| {
            entry.kept.drop_resent();
            let trace = &entry.kept.trace;
            let has_news = trace.records.iter().any(|record| !record.flags.contains(Flags::SEEN));
            let waits = has_news.then(|| self.link(trace, now)).flatten();
            if let (Some(stage), None) = (waits, reason) {
                entry.stage = stage;
                return None;
            }
            let cut_short = waits.is_some() && matches!(reason, Some(Reason::Evicted | Reason::Shutdown));
            Some((self.close(id, entry, has_news, cut_short, now), entry.bytes()))
        });
        let Some((outcomes, bytes)) = result else { return };
        shard.counts.outcomes = shard.counts.outcomes + outcomes;
        shard.counts.closed[reason.unwrap_or(Reason::Settled) as usize] += 1;
        // One more span would bring a huge trace back among the open ones, which have no room for it.
        if now == END_OF_TIME || bytes > self.assembler.open_limit / 4 {
            shard.forget(id, now != END_OF_TIME);
        }
    }

    /// The stage in which a trace must wait, if it must.
    fn link(&mut self, trace: &Trace, now: Nanos) -> Option<Stage> {
        let rooting = self.forest.link(trace);
        let service = |record: &Record| digest(trace.resource(record).get(Fact::Service).unwrap_or_default());
        let is_recent = |seen: &Nanos| (now - *seen).0 / CALLERS_LAST < self.assembler.idle_limit.0;
        for record in self.forest.called(trace) {
            let mut called = self.assembler.called.lock();
            if called.len() >= CALLED_SERVICES {
                called.clear();
            }
            called.insert(service(record), now);
        }
        let has_callers = |root| self.assembler.called.lock().get(&service(root)).is_some_and(is_recent);
        match rooting {
            _ if rooting == Rooting::Rootless || self.forest.uncalled(trace).any(has_callers) => Some(Stage::NoRoot),
            Rooting::AbsentParent => Some(Stage::NoParent),
            _ => None,
        }
    }

    fn close(&mut self, id: TraceId, entry: &mut Entry, has_news: bool, cut_short: bool, now: Nanos) -> Outcomes {
        let kept = &mut entry.kept;
        let mut outcomes = Outcomes::default();
        let is_first = kept.has_never_closed();
        if has_news {
            let doubts = Doubts {
                cut_short,
                blind: self.blind,
                forgotten_at: kept.earlier.as_ref().map(|earlier| earlier.until),
            };
            self.analyser.analyse(id, &mut kept.trace, &mut self.forest, doubts, &mut outcomes, &mut self.closed.turns);
        }
        outcomes.duplicate += u64::from(std::mem::take(&mut kept.open_spans)) - outcomes.total();
        entry.is_recountable = is_first && !self.closed.turns.is_empty();
        self.closed.is_stored = std::mem::take(&mut kept.is_stored);
        self.closed.held = std::mem::take(&mut entry.held);
        (entry.stage, entry.since, entry.held_bytes) = (Stage::Closed, now, 0);
        outcomes
    }
}
