//! Joins the parts. It alone owns the clock and the memory budget.
//!
//! Requests are decoded and admitted on the receiver's threads. One more thread closes traces and feeds the outputs.

mod budget;
mod closing;
mod health;
mod ingest;
mod offline;
mod saved;

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::AtomicU64},
    thread::JoinHandle,
    time::{Instant, SystemTime},
};

use parking_lot::Mutex;

pub use budget::{Budget, Shares};
pub use offline::Offline;

use crate::{
    assemble::Assembler, config::Config, dialect::Reader, forward::Forwarder, history::History, metrics::Metrics,
    turn::Nanos,
};
use closing::Alarm;
use saved::Saved;

pub struct Pipeline {
    pub metrics: Arc<Metrics>,
    pub history: History,
    forwarder: Option<Forwarder>,
    reader: Reader,
    assembler: Assembler,
    budget: Budget,
    started: Instant,
    invalid_spans: AtomicU64,
    alarm: Alarm,
    /// Tells waiting requests that traces have closed.
    room: tokio::sync::Notify,
    closer: Mutex<Option<JoinHandle<()>>>,
}

impl Pipeline {
    /// Resumes the traces that the last run saved, and starts closing traces.
    pub fn start(config: &Config, forwarder: Option<Forwarder>, listening_since: SystemTime) -> io::Result<Arc<Self>> {
        let shares = config.memory.shares();
        let labels: Vec<_> = config.labels.keys().cloned().collect();
        let pipeline = Arc::new(Self {
            metrics: Arc::new(Metrics::new(&config.metrics, &labels, shares.series)),
            history: History::open(&config.storage, shares.history),
            forwarder,
            reader: config.reader(),
            assembler: Assembler::new(&config.traces, shares.traces),
            budget: config.memory.clone(),
            started: Instant::now(),
            invalid_spans: AtomicU64::new(0),
            alarm: Alarm::default(),
            room: tokio::sync::Notify::new(),
            closer: Mutex::new(None),
        });
        let unix_now = listening_since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        let saved =
            Saved::resume(&config.storage.path, unix_now, |id, kept| pipeline.assembler.resume(id, kept, Nanos::ZERO));
        let blind = if config.traces.trust_start { (0, 0) } else { saved.blind() };
        let (shared, analyser) = (Arc::clone(&pipeline), config.analyser());
        let closer = std::thread::Builder::new().name("closer".into());
        *pipeline.closer.lock() = Some(closer.spawn(move || {
            // Without this thread the exporter would look healthy and count nothing. A restart is better.
            let run = AssertUnwindSafe(|| closing::run(&shared, analyser, blind, &saved));
            catch_unwind(run).unwrap_or_else(|_| std::process::abort());
        })?);
        Ok(pipeline)
    }

    /// Saves the open traces and empties the queues. The receiver must have stopped.
    pub async fn stop(self: Arc<Self>) {
        self.alarm.stop();
        let shared = Arc::clone(&self);
        let finish = move || {
            let _ = shared.closer.lock().take().map(JoinHandle::join);
            shared.history.close();
        };
        tokio::task::spawn_blocking(finish).await.expect("closing does not panic");
        if let Some(forwarder) = &self.forwarder {
            forwarder.shutdown(closing::FORWARD_GRACE).await;
        }
    }

    fn now(&self) -> Nanos {
        self.since_start(Instant::now())
    }

    fn since_start(&self, time: Instant) -> Nanos {
        Nanos(time.saturating_duration_since(self.started).as_nanos() as u64)
    }
}
