//! The thread that closes traces and hands their turns to the outputs.

use std::{
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};

use super::{Pipeline, saved::Saved};
use crate::{
    analysis::Analyser,
    assemble::{Closed, Closer, Reason},
    forward,
    turn::Nanos,
};

/// Well inside the ten seconds that Docker allows between SIGTERM and SIGKILL.
pub const FORWARD_GRACE: Duration = Duration::from_secs(4);

/// Lets the thread sleep until something is due, so that an idle exporter does nothing at all.
#[derive(Default)]
pub struct Alarm {
    /// When the thread will wake by itself.
    set_for: AtomicU64,
    calls: Mutex<Calls>,
    bell: Condvar,
}

#[derive(Clone, Copy, Default)]
struct Calls {
    rung: bool,
    room: usize,
    stop: bool,
}

impl Alarm {
    pub fn ring_by(&self, time: Nanos) {
        if time.0 < self.set_for.load(SeqCst) {
            self.ring(|_| {});
        }
    }

    pub fn want_room(&self, bytes: usize) {
        self.ring(|calls| calls.room = calls.room.max(bytes));
    }

    pub fn stop(&self) {
        self.ring(|calls| calls.stop = true);
    }

    fn ring(&self, ask: impl FnOnce(&mut Calls)) {
        let mut calls = self.calls.lock();
        calls.rung = true;
        ask(&mut calls);
        self.bell.notify_one();
    }

    fn sleep(&self, started: Instant, next_due: impl FnOnce() -> Option<Nanos>) -> Calls {
        // A trace that arrives while the queues are being read must ring, whatever they say.
        self.set_for.store(u64::MAX, SeqCst);
        let due = next_due().unwrap_or(Nanos(u64::MAX));
        self.set_for.store(due.0, SeqCst);
        let mut calls = self.calls.lock();
        let wait = Duration::from_nanos(due.0).saturating_sub(started.elapsed());
        self.bell.wait_while_for(&mut calls, |calls| !calls.rung, wait);
        std::mem::take(&mut calls)
    }
}

pub fn run(pipeline: &Pipeline, analyser: Analyser, blind: (u64, u64), saved: &Saved) {
    let Pipeline { assembler, alarm, .. } = pipeline;
    let mut closer = Closer::new(assembler, analyser, blind, |closed: &mut Closed| deliver(pipeline, closed));
    loop {
        let calls = alarm.sleep(pipeline.started, || assembler.next_due());
        if calls.stop {
            break;
        }
        let (now, before) = (pipeline.now(), assembler.open_bytes());
        closer.close_due(now);
        if calls.room > 0 {
            closer.evict(calls.room, now);
        }
        // Waking requests that still have no room would have them ask again at once, without end.
        if assembler.open_bytes() < before || assembler.has_room(calls.room) {
            pipeline.room.notify_waiters();
        }
    }
    match saved.save(assembler, pipeline.metrics.scraped_until().map(|time| pipeline.since_start(time))) {
        // They hold prompts, which are never written to disk, so they go on without their figures.
        Ok(()) => closer.release_held(),
        Err(error) => {
            tracing::warn!(%error, "cannot save the open traces, so they are closed as they stand");
            closer.close_all(Reason::Shutdown);
        }
    }
}

fn deliver(pipeline: &Pipeline, closed: &mut Closed) {
    let now = Instant::now();
    for turn in &closed.turns {
        let noted = pipeline.metrics.record(turn, now);
        if noted.held.strong_count() > 0 {
            closed.unseen = noted.held;
        }
        if closed.is_stored {
            continue;
        }
        if noted.exemplar {
            pipeline.history.keep(turn);
        } else {
            pipeline.history.offer(turn, noted.slow, now);
        }
    }
    let Some(forwarder) = &pipeline.forwarder else { return };
    closed.turns.sort_by_key(|turn| turn.root);
    for held in closed.held.drain(..) {
        let turn = closed.turns.binary_search_by_key(&held.span, |turn| turn.root).map(|at| &closed.turns[at]);
        let request = match turn {
            Ok(turn) if turn.is_complete() => forward::annotate(&held.request, turn),
            _ => held.request.into(),
        };
        forwarder.release(request, 1);
    }
}
