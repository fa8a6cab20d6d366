//! Turns in, Prometheus metrics out.
//!
//! `family` declares the metrics and `observe` feeds them. The `store` keeps each agent's series behind one lock,
//! which a turn holds for about a microsecond and a scrape for as long as it takes to copy one agent.

mod agent;
mod batch;
mod buckets;
mod counts;
mod directory;
mod exemplar;
mod family;
mod finder;
mod format;
mod histogram;
mod label;
mod layout;
mod names;
mod observe;
#[cfg(target_os = "linux")]
mod process;
mod room;
mod roster;
mod route;
mod scrapers;
mod series;
mod settings;
mod slow;
mod snapshot;
mod spread;
mod store;
#[cfg(test)]
mod tests;
mod totals;
mod window;

use std::{fmt, io, net::SocketAddr, sync::Arc, time::Instant};

use parking_lot::{Mutex, MutexGuard};
use prometheus_client::{
    metrics::{counter::ConstCounter, gauge::ConstGauge, info::Info},
    registry::Registry,
};

pub use self::{
    format::Format,
    route::router,
    settings::{LabelError, Settings, SettingsError, validate_label_names},
};
use self::{layout::Layout, snapshot::Snapshot, store::Store};
use crate::turn::Turn;

#[derive(Debug)]
pub struct Metrics {
    store: Mutex<Store>,
    layout: Arc<Layout>,
    started: Instant,
    scraped_until: Mutex<Option<Instant>>,
}

/// What recording a turn showed.
#[derive(Clone, Debug, Default)]
pub struct Noted {
    /// It is among its agent's slowest 5%.
    pub slow: bool,
    /// An exemplar names its trace.
    pub exemplar: bool,
    /// Alive for as long as the turn is held back from scrapers.
    pub held: std::sync::Weak<()>,
}

/// Who a scrape is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Sees every turn at once.
    Person,
    /// Takes differences between scrapes, so sees a new series at zero first. The address is that of its connection.
    Scraper(Option<SocketAddr>),
}

impl Metrics {
    /// Takes settings and names that have passed [`Settings::validate`] and [`validate_label_names`].
    pub fn new(settings: &Settings, extra_label_names: &[String], budget_bytes: usize) -> Self {
        let layout = Arc::new(Layout::new(settings, extra_label_names));
        let store = Mutex::new(Store::new(settings, Arc::clone(&layout), budget_bytes));
        Self { store, layout, started: Instant::now(), scraped_until: Mutex::default() }
    }

    pub fn record(&self, turn: &Turn, now: Instant) -> Noted {
        self.store.lock().record(turn, now.saturating_duration_since(self.started))
    }

    /// No scraper has seen a turn recorded after this. `None` if no scraper has come.
    pub fn scraped_until(&self) -> Option<Instant> {
        *self.scraped_until.lock()
    }

    /// The memory held, counting each histogram at the most that it can grow to.
    pub fn bytes(&self) -> usize {
        self.store.lock().bytes()
    }

    /// Writes every metric, those in `own` included. This takes milliseconds: keep it off async threads.
    pub fn scrape(
        &self,
        reader: Reader,
        format: Format,
        own: &Registry,
        now: Instant,
        out: &mut dyn io::Write,
    ) -> fmt::Result {
        let snapshot = self.snapshot(reader, now);
        if reader != Reader::Person {
            *self.scraped_until.lock() = Some(Instant::now());
        }
        format.encode(snapshot, [own, &self.health()], out)
    }

    fn snapshot(&self, reader: Reader, now: Instant) -> Snapshot {
        let now = now.saturating_duration_since(self.started);
        let visit = match reader {
            Reader::Person => None,
            Reader::Scraper(peer) => Some(self.store.lock().visit(peer, now)),
        };
        let mut identities = self.store.lock().identities(now);
        identities.sort_unstable();
        let mut snapshot = Snapshot::new(Arc::clone(&self.layout));
        for identity in identities {
            let mut store = self.store.lock();
            let series = store.read(&identity, visit, now);
            // Hands the lock to a waiting turn, which this loop would otherwise beat to it.
            MutexGuard::unlock_fair(store);
            snapshot.add(&identity, series);
        }
        snapshot
    }

    fn health(&self) -> Registry {
        let store = self.store.lock();
        let (series, overflowed) =
            (ConstGauge::new(store.series() as u64), ConstCounter::new(store.overflowed_turns()));
        drop(store);

        let mut registry = Registry::default();
        let build = Info::new([("version", env!("CARGO_PKG_VERSION"))]);
        registry.register("agent_exporter_build", "The version of the exporter", build);
        registry.register("agent_exporter_series", "Series kept for agents, as a classic scrape counts them", series);
        registry.register(
            "agent_exporter_series_overflow",
            "Turns in which a cap made some label value `other`",
            overflowed,
        );
        #[cfg(target_os = "linux")]
        if let Err(error) = process::register(&mut registry) {
            tracing::warn!(%error, "cannot read the process metrics");
        }
        registry
    }
}
