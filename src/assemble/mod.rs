//! Records to closed traces: a synchronous state machine that is told the time.
//!
//! A closed trace is remembered whole, with marks on what has been counted. A late or resent span reopens it, and the
//! same analysis then finds what is new. That costs more memory than remembering ids, and needs no second set of rules.
//! When room runs out, the oldest are cut down to their ids.

mod admit;
mod calls;
mod close;
mod copies;
mod counts;
mod forgotten;
mod kept;
mod restart;
mod shard;

use std::{
    sync::atomic::{AtomicIsize, Ordering::Relaxed},
    time::Duration,
};

use hashbrown::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use admit::Full;
pub use close::{Closed, Closer};
pub use counts::{Counts, Reason};
pub use kept::Kept;
pub use shard::Held;

use crate::{id::TraceId, turn::Nanos};
use calls::Calls;
use shard::{Bytes, Shard, Stage};

/// Enough that the closing of one large trace holds up little else.
const SHARDS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(with = "humantime_serde")]
    pub settle: Duration,
    #[serde(with = "humantime_serde")]
    pub parent_wait: Duration,
    #[serde(with = "humantime_serde")]
    pub idle_limit: Duration,
    pub trust_start: bool,
    pub summaries: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            // SDKs export every 5 s.
            settle: Duration::from_secs(10),
            parent_wait: Duration::from_secs(60),
            idle_limit: Duration::from_secs(15 * 60),
            trust_start: false,
            summaries: false,
        }
    }
}

pub struct Assembler {
    shards: Box<[Mutex<Shard>]>,
    hasher: ahash::RandomState,
    calls: Mutex<Calls>,
    /// Services whose callers' spans arrive here, and when that was last seen.
    called: Mutex<HashMap<u64, Nanos, ahash::RandomState>>,
    settle: Nanos,
    parent_wait: Nanos,
    idle_limit: Nanos,
    /// The most that open and remembered traces may take together, and that open ones may take.
    limit: usize,
    open_limit: usize,
    settling: AtomicIsize,
    waiting: AtomicIsize,
    remembered: AtomicIsize,
}

impl Assembler {
    pub fn new(settings: &Settings, budget: usize) -> Self {
        let nanos = |duration: Duration| Nanos(duration.as_nanos().try_into().unwrap_or(u64::MAX));
        let (calls, forgotten) = (budget / 16, budget / 4);
        let limit = budget - calls - forgotten;
        Self {
            shards: (0..SHARDS).map(|_| Mutex::new(Shard::new(forgotten / SHARDS))).collect(),
            hasher: ahash::RandomState::new(),
            calls: Mutex::new(Calls::new(calls)),
            called: Mutex::default(),
            settle: nanos(settings.settle),
            parent_wait: nanos(settings.parent_wait),
            idle_limit: nanos(settings.idle_limit),
            limit,
            // A trace that has just closed is the likeliest to get a late span, so some are always remembered whole.
            open_limit: limit / 10 * 9,
            settling: AtomicIsize::new(0),
            waiting: AtomicIsize::new(0),
            remembered: AtomicIsize::new(0),
        }
    }

    /// For files, where nothing can be sent again later.
    pub fn unbounded(settings: &Settings) -> Self {
        Self::new(settings, isize::MAX as usize)
    }

    fn hash(&self, id: TraceId) -> u32 {
        self.hasher.hash_one(u128::from_ne_bytes(id.0)) as u32
    }

    fn shard(&self, hash: u32) -> &Mutex<Shard> {
        &self.shards[(hash >> (32 - SHARDS.ilog2())) as usize]
    }

    /// Runs `change` on a shard, and adds what it did to the totals of bytes.
    fn change<T>(&self, shard: &Mutex<Shard>, change: impl FnOnce(&mut Shard) -> T) -> T {
        let mut shard = shard.lock();
        let result = change(&mut shard);
        let Bytes { settling, waiting, remembered } = std::mem::take(&mut shard.unreported);
        for (total, change) in [(&self.settling, settling), (&self.waiting, waiting), (&self.remembered, remembered)] {
            if change != 0 {
                total.fetch_add(change, Relaxed);
            }
        }
        result
    }

    fn wait(&self, stage: Stage) -> Nanos {
        match stage {
            Stage::Lone | Stage::Settling => self.settle,
            Stage::NoParent => self.parent_wait,
            Stage::NoRoot | Stage::Closed => self.idle_limit,
        }
    }

    /// Arrivals are rounded up to a fraction of the settle time, so that traces close in groups.
    fn tick(&self, now: Nanos) -> Nanos {
        Nanos(now.0.next_multiple_of((self.settle.0 / 64).max(1)))
    }

    /// When a trace that gets its last span `now` will have settled.
    pub fn settled_at(&self, now: Nanos) -> Nanos {
        self.tick(now) + self.settle
    }

    /// When [`Closer::close_due`] next has anything to do.
    pub fn next_due(&self) -> Option<Nanos> {
        let next =
            |shard: &Shard| Stage::ALL.iter().filter_map(|&stage| Some(shard.first(stage)? + self.wait(stage))).min();
        self.shards.iter().filter_map(|shard| next(&shard.lock())).min()
    }

    pub fn open_bytes(&self) -> usize {
        load(&self.settling) + load(&self.waiting)
    }

    pub fn remembered_bytes(&self) -> usize {
        let forgotten: usize = self.shards.iter().map(|shard| shard.lock().forgotten.bytes()).sum();
        load(&self.remembered) + self.calls.lock().bytes() + forgotten
    }

    /// Every received span is in exactly one outcome or still open, at any moment.
    pub fn counts(&self) -> Counts {
        self.shards.iter().fold(Counts::default(), |sum, shard| sum + shard.lock().counts)
    }

    /// When the first span of the oldest open trace arrived.
    pub fn oldest_open(&self) -> Option<Nanos> {
        self.shards.iter().filter_map(|shard| shard.lock().oldest_open()).min()
    }
}

fn load(bytes: &AtomicIsize) -> usize {
    bytes.load(Relaxed).max(0) as usize
}
