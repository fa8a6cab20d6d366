//! The least that can be kept of a closed trace: its span ids, and for longer the time at which its turns ended.
//!
//! The ids stop a resent span from counting again. The time stops the rest of a turn from counting as another, or
//! from arriving with its root and looking like a whole turn with a hole in it.

use std::ops::Range;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::recent::{Recent, table_within};
use crate::{
    id::{SpanId, TraceId},
    short::little_endian,
    trace::Record,
};

/// Odd and without pattern, so that ids made of counters or repeated bytes still fold apart.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
const MILLISECOND: u64 = 1_000_000;
/// Among more folded ids than this, one in a million new spans would match by chance.
const FEW_IDS: usize = 4096;

/// What is known of a trace from before it was forgotten.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remains {
    /// The Unix time by which its turns had ended, or zero if it had none.
    pub until: u64,
    /// One of them was counted without its root, and may go on.
    pub is_unfinished: bool,
    /// Folded and sorted.
    pub spans: Vec<u32>,
}

/// A span id with its differences spread over the high bits.
pub fn mix(id: SpanId) -> u64 {
    id.0.wrapping_mul(MIXER)
}

fn fold(mixed: u64) -> u32 {
    (mixed >> 32) as u32
}

impl Remains {
    /// Takes ids with the newest first, and leaves it with no more than `most`.
    pub fn add(&mut self, mixed_ids: impl Iterator<Item = u64>, most: usize) {
        let older = std::mem::take(&mut self.spans);
        self.spans = mixed_ids.map(fold).chain(older).take(most).collect();
        self.spans.sort_unstable();
    }

    pub fn has(&self, record: &Record) -> bool {
        let is_too_new = self.spans.len() > FEW_IDS && self.until > 0 && record.end > self.until;
        !is_too_new && self.spans.binary_search(&fold(mix(record.id))).is_ok()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.spans[..])
    }
}

/// A trace id folded in half, unaligned so that an entry has no padding.
type Key = [u8; 8];

fn key(id: TraceId) -> Key {
    let id = u128::from_be_bytes(id.0);
    (id as u64 ^ ((id >> 64) as u64).wrapping_mul(MIXER)).to_be_bytes()
}

/// A trace id that has this key.
fn id_for(key: Key) -> TraceId {
    TraceId(u128::from(u64::from_be_bytes(key)).to_be_bytes())
}

/// `until` in milliseconds and then `is_unfinished` as one bit. Two bytes more would halve the table.
#[derive(Clone, Copy)]
struct Ending([u8; 6]);

impl Ending {
    fn of(remains: &Remains) -> Self {
        let [bytes @ .., _, _] =
            (remains.until.div_ceil(MILLISECOND) << 1 | u64::from(remains.is_unfinished)).to_le_bytes();
        Self(bytes)
    }

    fn remains(self) -> Remains {
        let packed = little_endian(&self.0);
        Remains { until: (packed >> 1) * MILLISECOND, is_unfinished: packed & 1 == 1, spans: Vec::new() }
    }
}

pub struct Forgotten {
    times: Recent<Key, Ending>,
    /// Traces that were dropped without a root or any agent work. They are apart so that they push out no turn's time.
    dropped: Recent<Key, ()>,
    /// Two generations, the newer first. When it is full, the older goes.
    ids: [Ids; 2],
    most_traces: usize,
    most_spans: usize,
}

#[derive(Default)]
struct Ids {
    places: HashMap<Key, Range<u32>, ahash::RandomState>,
    spans: Vec<u32>,
}

impl Forgotten {
    pub fn new(budget: usize) -> Self {
        let (for_times, for_dropped) = (budget / 20 * 9, budget / 20 * 2);
        let generation = (budget - for_times - for_dropped) / 2;
        let (most_traces, places) = table_within::<(Key, Range<u32>)>(generation / 2);
        let most_spans = (generation.saturating_sub(places) / size_of::<u32>()).min(u32::MAX as usize);
        let (times, dropped) = (Recent::within(for_times), Recent::within(for_dropped));
        Self { times, dropped, ids: Default::default(), most_traces, most_spans }
    }

    /// One huge trace must not push out the ids of all the others.
    pub fn ids_per_trace(&self) -> usize {
        self.most_spans / 4
    }

    pub fn insert(&mut self, id: TraceId, remains: &Remains) {
        if remains.until > 0 {
            self.times.insert(key(id), Ending::of(remains));
        }
        let more = &remains.spans[..remains.spans.len().min(self.ids_per_trace())];
        if more.is_empty() {
            return;
        }
        let [newer, older] = &mut self.ids;
        if newer.places.len() >= self.most_traces || newer.spans.len() + more.len() > self.most_spans {
            std::mem::swap(newer, older);
            newer.places.clear();
            newer.spans.clear();
        }
        let start = newer.spans.len();
        if newer.spans.capacity() < start + more.len() {
            newer.spans.reserve_exact(more.len().max(start).min(self.most_spans - start));
        }
        newer.spans.extend(more);
        newer.places.insert(key(id), start as u32..newer.spans.len() as u32);
    }

    pub fn get(&self, id: TraceId) -> Option<Remains> {
        let ending = self.times.get(key(id)).map(Ending::remains);
        match self.ids.iter().find_map(|ids| Some(ids.at(ids.places.get(&key(id))?))) {
            Some(spans) => Some(Remains { spans, ..ending.unwrap_or_default() }),
            None => ending,
        }
    }

    pub fn note_dropped(&mut self, id: TraceId) {
        self.dropped.insert(key(id), ());
    }

    pub fn was_dropped(&self, id: TraceId) -> bool {
        self.dropped.get(key(id)).is_some()
    }

    /// Entries that give the same again when inserted in this order.
    pub fn iter(&self) -> impl Iterator<Item = (TraceId, Remains)> {
        let time = |(key, ending): (Key, Ending)| (id_for(key), ending.remains());
        let spans = self.ids.iter().rev().flat_map(|ids| {
            ids.places.iter().map(|(&key, place)| (id_for(key), Remains { spans: ids.at(place), ..Remains::default() }))
        });
        self.times.iter().map(time).chain(spans)
    }

    pub fn dropped(&self) -> impl Iterator<Item = TraceId> {
        self.dropped.iter().map(|(key, ())| id_for(key))
    }

    pub fn bytes(&self) -> usize {
        let ids = self.ids.iter().map(|ids| ids.places.allocation_size() + ids.spans.capacity() * size_of::<u32>());
        self.times.bytes() + self.dropped.bytes() + ids.sum::<usize>()
    }
}

impl Ids {
    fn at(&self, place: &Range<u32>) -> Vec<u32> {
        self.spans[place.start as usize..place.end as usize].to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::turn::SECOND;

    #[test]
    fn times_outlast_ids_within_the_budget_and_survive_a_copy() {
        let id = |number: u128| TraceId((number << 64 | 7).to_be_bytes());
        let span = Record { id: SpanId(3), ..Record::default() };
        let mut forgotten = Forgotten::new(1 << 16);
        for number in 0..5000 {
            forgotten.insert(
                id(number),
                &Remains { until: SECOND, is_unfinished: true, spans: vec![fold(mix(span.id)); 10] },
            );
        }
        assert!(forgotten.bytes() <= 1 << 16);

        let mut copy = Forgotten::new(1 << 16);
        forgotten.iter().for_each(|(id, remains)| copy.insert(id, &remains));
        for kept in [forgotten, copy] {
            let known = |number| kept.get(id(number)).map(|remains| (remains.until, remains.has(&span)));
            assert_eq!([4999, 4500, 0].map(known), [Some((SECOND, true)), Some((SECOND, false)), None]);
        }
    }
}
