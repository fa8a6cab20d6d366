//! A load that is encoded once, so that both servers get the same bytes.

use std::time::Duration;

use bytes::Bytes;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

use crate::common::{
    client::{Client, Wire},
    load::{Faults, Sender, Totals},
    recording::{Recording, Shape},
    server::Server,
};

/// Processes that send, each on its own connection. Every recording is used equally often.
const SENDERS: usize = 12;

pub struct Traffic {
    wire: Wire,
    /// Each sender's requests, in order.
    requests: Vec<Vec<Bytes>>,
    pub totals: Totals,
    pub protobuf_bytes: usize,
}

pub struct Delivery {
    pub slowest: Duration,
    pub refusals: u64,
}

impl Traffic {
    /// At least `spans` spans, in whole turns. `inspect` sees each request as protobuf.
    pub fn new(shape: Shape, wire: Wire, batch: u64, spans: u64, mut inspect: impl FnMut(&[u8])) -> Self {
        let mut traffic = Self { wire, requests: Vec::new(), totals: Totals::default(), protobuf_bytes: 0 };
        for number in 0..SENDERS {
            let recording = Recording::of(shape, number);
            let turns = spans.div_ceil((SENDERS * recording.spans.len()) as u64);
            let mut sender = Sender::new(recording, number as u64, turns, Faults::default());
            let requests = std::iter::from_fn(|| sender.batch(batch)).map(|batch| {
                inspect(&batch.protobuf);
                traffic.protobuf_bytes += batch.protobuf.len();
                wire.encode(batch.protobuf)
            });
            let requests = requests.collect();
            traffic.requests.push(requests);
            traffic.totals += sender.totals;
        }
        traffic
    }

    /// Spreads the requests evenly over `period`, or over longer if the server cannot keep up.
    pub async fn send(&self, server: &Server, period: Duration) -> Delivery {
        let (began, ports, wire) = (Instant::now(), server.ports, self.wire);
        let mut senders = JoinSet::new();
        for (number, requests) in self.requests.iter().cloned().enumerate() {
            senders.spawn(async move {
                let (mut client, mut slowest) = (Client::connect(ports, wire).await, Duration::ZERO);
                for (index, request) in requests.iter().enumerate() {
                    let progress = (index as f64 + number as f64 / SENDERS as f64) / requests.len() as f64;
                    let due = began + period.mul_f64(progress);
                    if due > Instant::now() {
                        sleep_until(due).await;
                    }
                    let sent = Instant::now();
                    client.export(request).await;
                    slowest = slowest.max(sent.elapsed());
                }
                Delivery { slowest, refusals: client.refusals }
            });
        }
        let deliveries = senders.join_all().await;
        Delivery {
            slowest: deliveries.iter().map(|delivery| delivery.slowest).max().unwrap(),
            refusals: deliveries.iter().map(|delivery| delivery.refusals).sum(),
        }
    }
}
