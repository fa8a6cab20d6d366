//! Works out which series every scraper has seen.
//!
//! Scrapers are told apart by connection, since two can share an address and send the same headers. That only ever
//! decides when a series is released, to all of them at once, so a mistake cannot make a counter fall. A scraper that
//! reconnects is waited for in vain, until the hold runs out.

use std::{net::SocketAddr, time::Duration};

use super::totals::Moment;

/// Scrapes on one connection that must have shown a series: two scrapers behind a proxy may be taking turns on it.
const SHOWINGS: usize = 2;
/// The same just after a start, when a slower scraper may not have come yet: one of 60 s beside one of 15 s.
const EARLY_SHOWINGS: usize = 4;
const MAX_CONNECTIONS: usize = 256;

#[derive(Debug, Default)]
pub struct Scrapers {
    /// The one that came last is at the end.
    connections: Vec<Connection>,
}

#[derive(Debug)]
struct Connection {
    peer: Option<SocketAddr>,
    last_came: Duration,
    /// The numbers of its latest scrapes, newest first. Zero is none.
    scrapes: [u64; EARLY_SHOWINGS],
}

impl Scrapers {
    /// Notes a scrape. Every scraper has by now seen the series born before the scrape whose number it returns.
    pub fn visit(&mut self, peer: Option<SocketAddr>, now: Moment, hold: Duration) -> u64 {
        self.connections.retain(|connection| connection.last_came + hold > now.time);
        let known = self.connections.iter().position(|connection| connection.peer == peer);
        let mut scrapes = known.map_or([0; EARLY_SHOWINGS], |index| self.connections.remove(index).scrapes);

        let showings = if now.time < hold { EARLY_SHOWINGS } else { SHOWINGS };
        let (mut by_all, mut often) = (scrapes[0], scrapes[showings - 1]);
        for other in &self.connections {
            by_all = by_all.min(other.scrapes[0]);
            often = often.max(other.scrapes[showings - 1]);
        }

        scrapes.rotate_right(1);
        scrapes[0] = now.scrape;
        if self.connections.len() == MAX_CONNECTIONS {
            self.connections.remove(0);
        }
        self.connections.push(Connection { peer, last_came: now.time, scrapes });
        by_all.min(often)
    }
}
