//! Adds up counters across restarts, as Prometheus does.

use std::net::SocketAddr;

use crate::common::{client::Connection, server::Scrape};

pub struct Scraper {
    web: SocketAddr,
    connection: Option<Connection>,
    /// The last scrape of each earlier run, and of this one.
    earlier: Vec<Scrape>,
    latest: Option<Scrape>,
    /// Scrapes in which the spans received were not those with an outcome plus the open ones.
    pub unbalanced: u64,
}

impl Scraper {
    pub fn new(web: SocketAddr) -> Self {
        Self { web, connection: None, earlier: Vec::new(), latest: None, unbalanced: 0 }
    }

    pub async fn scrape(&mut self) -> &Scrape {
        if self.connection.is_none() {
            self.connection = Some(Connection::http1(self.web).await.unwrap());
        }
        let connection = self.connection.as_mut().unwrap();
        let body = connection.get("/metrics", &[("x-prometheus-scrape-timeout-seconds", "10")]).await.unwrap();
        let scrape = Scrape(String::from_utf8(body.into()).unwrap());
        let sum = |name| scrape.sum(name, "");
        let accounted = sum("agent_exporter_spans_total") + sum("agent_exporter_open_spans");
        self.unbalanced += u64::from(sum("agent_exporter_spans_received_total") != accounted);
        self.latest.insert(scrape)
    }

    pub fn note_restart(&mut self) {
        self.earlier.extend(self.latest.take());
        self.reconnect();
    }

    pub fn reconnect(&mut self) {
        self.connection = None;
    }

    pub fn increase(&self, name: &str, labels: &str) -> u64 {
        self.earlier.iter().chain(&self.latest).map(|scrape| scrape.sum(name, labels)).sum()
    }
}
