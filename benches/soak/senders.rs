//! Senders that reorder, repeat and lose what real ones do, and some that are much worse.

use std::{collections::BTreeMap, time::Duration};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tokio::{
    sync::Mutex,
    task::{JoinSet, yield_now},
    time::{Instant, sleep_until},
};

use crate::{
    common::{
        client::{Client, Wire},
        load::{Batch, Faults, Sender, Totals},
        recording::{Recording, Shape},
        server::Ports,
    },
    made_up::{self, LargeTurn},
};

/// Spans a second of the well-behaved agents, and of the web traffic that makes up 95% of what comes with them.
const AGENT_RATE: f64 = 3000.0;
const WEB_RATE: f64 = 19.0 * AGENT_RATE;
/// A sender waits for each answer, so only a crowd can keep up the rate while the server makes it wait.
const NOISY_SENDERS: u64 = 400;
const PODS: u64 = 200;
/// As the exporter asks.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const RESENT_SHARE: f64 = 0.05;
/// Just under the limit on a turn's spans. Their traces are numbered from one, so that readers can find them.
const LARGE_TURN_SPANS: u64 = 108_000;
const ENDLESS_TURN: u128 = u128::MAX;

/// One sender encodes at a time, with a turn for the sockets after each, so that no request stalls half sent.
static ENCODING: Mutex<()> = Mutex::const_new(());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Whole turns, a trace each.
    Steady,
    /// The same, with one trace for each sender.
    Endless,
    Web,
    /// Several times what the budget holds, shuffled, with lost roots and new names.
    Noisy,
    /// A service name for each sender.
    Pods,
    /// Turns just under the limit on spans, and one that lasts the whole run.
    Large,
}

#[derive(Clone, Copy, Default)]
pub struct Sent {
    pub totals: Totals,
    /// Spans in all attempts, refused and repeated ones included.
    pub offered: u64,
    pub refusals: u64,
}

impl std::ops::AddAssign for Sent {
    fn add_assign(&mut self, other: Self) {
        self.totals += other.totals;
        self.offered += other.offered;
        self.refusals += other.refusals;
    }
}

/// One connection, and the rate at which it offers spans.
struct Line {
    client: Client,
    wire: Wire,
    dice: SmallRng,
    rate: f64,
    began: Instant,
    duration: Duration,
    offered: u64,
}

/// Sends for `duration`, as near to each rate as the machine and the server allow, and then ends every turn.
pub async fn send(ports: Ports, noisy_rate: f64, duration: Duration) -> BTreeMap<Kind, Sent> {
    let crowds = [
        (Kind::Steady, 10, AGENT_RATE / 2.0),
        (Kind::Endless, 10, AGENT_RATE / 2.0),
        (Kind::Web, 10, WEB_RATE),
        (Kind::Noisy, NOISY_SENDERS, noisy_rate),
        (Kind::Pods, PODS, 400.0),
        (Kind::Large, 2, 10_000.0),
    ];
    let each = crowds
        .into_iter()
        .flat_map(|(kind, count, rate)| std::iter::repeat_n((kind, rate / count as f64), count as usize));
    let senders = (0..).zip(each).map(|(number, (kind, rate))| send_as(kind, number, ports, rate, duration));
    let mut all = BTreeMap::<Kind, Sent>::new();
    for (kind, sent) in JoinSet::from_iter(senders).join_all().await {
        *all.entry(kind).or_default() += sent;
    }
    all
}

async fn send_as(kind: Kind, number: u64, ports: Ports, rate: f64, duration: Duration) -> (Kind, Sent) {
    let wire = if number.is_multiple_of(2) { Wire::Grpc } else { Wire::Protobuf };
    let (mut client, dice) = (Client::connect(ports, wire).await, SmallRng::seed_from_u64(!number));
    client.pause = RETRY_AFTER;
    let mut line = Line { client, wire, dice, rate, began: Instant::now(), duration, offered: 0 };
    let totals = match kind {
        Kind::Web => send_web_requests(&mut line).await,
        Kind::Large if number.is_multiple_of(2) => send_large_turns(&mut line, 1.., LARGE_TURN_SPANS).await,
        Kind::Large => send_large_turns(&mut line, ENDLESS_TURN..=ENDLESS_TURN, u64::MAX).await,
        _ => send_recordings(&mut line, kind, number).await,
    };
    (kind, Sent { totals, offered: line.offered, refusals: line.client.refusals })
}

async fn send_recordings(line: &mut Line, kind: Kind, number: u64) -> Totals {
    let shape = if number.is_multiple_of(25) { (Shape::Prompts, 0) } else { (Shape::Lean, number as usize) };
    let mut recording = Recording::of(shape.0, shape.1);
    recording.rename_service(if kind == Kind::Pods {
        format!("pod-{number}")
    } else {
        format!("{kind:?}").to_lowercase()
    });
    let (faults, size, shuffled) = match kind {
        Kind::Noisy => (Faults { missing_root: 0.05, unique_names: 0.05 }, 1024, 2),
        Kind::Pods => (Faults { missing_root: 0.0, unique_names: 0.5 }, 128, 1),
        _ => (Faults::default(), 256, 1),
    };
    let mut sender = Sender::new(recording, number, u64::MAX, faults);
    sender.one_trace = (kind == Kind::Endless).then(|| line.dice.random());
    let (head_start, mut ready) = (line.dice.random_range(0..size), Vec::new());
    loop {
        if !line.wait_for_its_turn(head_start).await {
            sender.turns_left = 0;
        }
        ready.extend(
            encode(|| Vec::from_iter(std::iter::from_fn(|| sender.batch(size)).take(shuffled - ready.len()))).await,
        );
        if ready.is_empty() {
            return sender.totals;
        }
        let batch = ready.swap_remove(line.dice.random_range(0..ready.len()));
        line.export(batch).await;
    }
}

async fn send_web_requests(line: &mut Line) -> Totals {
    let mut totals = Totals::default();
    while line.wait_for_its_turn(0).await {
        let batch = encode(|| made_up::web_requests(512, &mut line.dice)).await;
        totals.spans += batch.spans;
        line.export(batch).await;
    }
    totals
}

async fn send_large_turns(line: &mut Line, traces: impl Iterator<Item = u128>, spans: u64) -> Totals {
    let mut totals = Totals::default();
    for mut turn in traces.map(LargeTurn::new) {
        while turn.totals.spans < spans && line.wait_for_its_turn(0).await {
            line.export(encode(|| turn.steps(1000)).await).await;
        }
        line.export(turn.root()).await;
        totals += turn.totals;
        if line.is_over() {
            break;
        }
    }
    totals
}

async fn encode<T>(make: impl FnOnce() -> T) -> T {
    let _encoding = ENCODING.lock().await;
    let made = make();
    yield_now().await;
    made
}

impl Line {
    fn is_over(&self) -> bool {
        self.began.elapsed() >= self.duration
    }

    /// Returns whether there is time left to begin more.
    async fn wait_for_its_turn(&self, head_start: u64) -> bool {
        let due = Duration::from_secs_f64((head_start + self.offered) as f64 / self.rate);
        sleep_until(self.began + due.min(self.duration)).await;
        !self.is_over()
    }

    async fn export(&mut self, batch: Batch) {
        let (body, refusals) = (self.wire.encode(batch.protobuf), self.client.refusals);
        let copies = 1 + u64::from(self.dice.random_bool(RESENT_SHARE));
        for _ in 0..copies {
            self.client.export(&body).await;
        }
        self.offered += (copies + self.client.refusals - refusals) * batch.spans;
    }
}
