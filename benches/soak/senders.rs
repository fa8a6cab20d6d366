//! A crowd of senders that reorder, repeat and lose what real ones do.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tokio::{
    sync::Mutex,
    task::{JoinSet, yield_now},
    time::{Instant, sleep_until},
};

use crate::common::{
    client::{Client, Wire},
    load::{Faults, Sender, Totals},
    recording::{Recording, Shape},
    server::Ports,
};

/// A sender waits for each answer, so only a crowd can keep up the rate while the server makes it wait. Together they
/// also have more under way than the budget for requests allows.
const SENDERS: u64 = 600;
const BATCH: u64 = 1024;
const FAULTS: Faults = Faults { missing_root: 0.05, unique_names: 0.05 };
const RESENT_SHARE: f64 = 0.05;
/// Each sender has this many batches ready, and sends one of them at random.
const SHUFFLED: usize = 2;

/// One sender encodes at a time, with a turn for the sockets after each, so that no request stalls half sent.
static ENCODING: Mutex<()> = Mutex::const_new(());

#[derive(Default)]
pub struct Sent {
    pub totals: Totals,
    /// Spans that were acknowledged twice.
    pub resent: u64,
    /// Spans in all attempts, refused ones included.
    pub offered: u64,
    pub refusals: u64,
}

/// Sends `rate` spans a second, or as near as the machine and the server allow, and then ends every turn.
pub async fn send(ports: Ports, rate: f64, duration: Duration) -> Sent {
    let senders = (0..SENDERS).map(|number| send_as(number, ports, rate / SENDERS as f64, duration));
    let mut all = Sent::default();
    for sent in JoinSet::from_iter(senders).join_all().await {
        all.totals += sent.totals;
        all.resent += sent.resent;
        all.offered += sent.offered;
        all.refusals += sent.refusals;
    }
    all
}

async fn send_as(number: u64, ports: Ports, rate: f64, duration: Duration) -> Sent {
    let wire = if number.is_multiple_of(2) { Wire::Grpc } else { Wire::Protobuf };
    let recording = if number.is_multiple_of(25) {
        Recording::of(Shape::Prompts, 0)
    } else {
        Recording::of(Shape::Lean, number as usize)
    };
    let mut sender = Sender::new(recording, number, u64::MAX, FAULTS);
    let mut client = Client::connect(ports, wire).await;
    let mut dice = SmallRng::seed_from_u64(!number);
    let (began, mut ready, mut sent) = (Instant::now(), Vec::new(), Sent::default());
    let head_start = dice.random_range(0..BATCH);
    loop {
        sleep_until(began + Duration::from_secs_f64((head_start + sent.offered) as f64 / rate).min(duration)).await;
        if began.elapsed() >= duration {
            sender.turns_left = 0;
        }
        let encoding = ENCODING.lock().await;
        ready.extend(std::iter::from_fn(|| sender.batch(BATCH)).take(SHUFFLED - ready.len()));
        yield_now().await;
        drop(encoding);
        if ready.is_empty() {
            return Sent { totals: sender.totals, refusals: client.refusals, ..sent };
        }
        let batch = ready.swap_remove(dice.random_range(0..ready.len()));
        let (body, refusals) = (wire.encode(batch.protobuf), client.refusals);
        let copies = 1 + u64::from(dice.random_bool(RESENT_SHARE));
        for _ in 0..copies {
            client.export(&body).await;
        }
        sent.resent += (copies - 1) * batch.spans;
        sent.offered += (copies + client.refusals - refusals) * batch.spans;
    }
}
