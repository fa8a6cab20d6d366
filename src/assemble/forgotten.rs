//! The least that can be kept of a closed trace: its span ids, and for longer the time at which its turns ended.
//!
//! The ids stop a resent span from counting again. The time stops the rest of a turn from counting as another, or
//! from arriving with its root and looking like a whole turn with a hole in it.

use std::ops::Range;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    id::{SpanId, TraceId},
    trace::Record,
    turn::SECOND,
};

/// Odd and without pattern, so that ids made of counters or repeated bytes still fold apart.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// What is known of a trace from before it was forgotten.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The Unix time by which its turns had ended, or zero if it had none.
    pub until: u64,
    /// Folded and sorted.
    spans: Vec<u32>,
}

fn fold(id: SpanId) -> u32 {
    (id.0.wrapping_mul(MIXER) >> 32) as u32
}

impl Earlier {
    pub fn add(&mut self, records: &[Record]) {
        self.spans.extend(records.iter().map(|record| fold(record.id)));
        self.spans.sort_unstable();
    }

    pub fn has(&self, id: SpanId) -> bool {
        self.spans.binary_search(&fold(id)).is_ok()
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.spans[..])
    }
}

/// A trace id folded in half, unaligned so that an entry has no padding.
type Key = [u8; 8];
type Table<V> = HashMap<Key, V, ahash::RandomState>;

fn key(id: TraceId) -> Key {
    let id = u128::from_be_bytes(id.0);
    (id as u64 ^ ((id >> 64) as u64).wrapping_mul(MIXER)).to_be_bytes()
}

/// A trace id that has this key.
fn id_for(key: Key) -> TraceId {
    TraceId(u128::from(u64::from_be_bytes(key)).to_be_bytes())
}

/// Each kind has two generations, the newer first. When it is full, the older goes.
#[derive(Default)]
pub struct Forgotten {
    /// Unix seconds.
    times: [Table<u32>; 2],
    ids: [Ids; 2],
    most_times: usize,
    most_traces: usize,
    most_spans: usize,
}

#[derive(Default)]
struct Ids {
    places: Table<Range<u32>>,
    spans: Vec<u32>,
}

/// How many entries the largest table within `bytes` holds, and what it takes. It has a power of two of slots.
fn table<V>(bytes: usize) -> (usize, usize) {
    let slot = size_of::<(Key, V)>() + 1;
    let slots = 1 << (bytes / slot).max(8).ilog2();
    (slots / 8 * 7, slots * slot)
}

impl Forgotten {
    pub fn new(budget: usize) -> Self {
        let generation = budget / 2;
        let (most_times, times) = table::<u32>(generation / 2);
        let (most_traces, places) = table::<Range<u32>>(generation / 5);
        let most_spans = generation.saturating_sub(times + places) / size_of::<u32>();
        Self { most_times, most_traces, most_spans, ..Self::default() }
    }

    pub fn insert(&mut self, id: TraceId, earlier: &Earlier) {
        if earlier.until > 0 {
            if self.times[0].len() >= self.most_times {
                self.times.swap(0, 1);
                self.times[0].clear();
            }
            self.times[0].insert(key(id), earlier.until.div_ceil(SECOND).try_into().unwrap_or(u32::MAX));
        }
        let more = &earlier.spans[..earlier.spans.len().min(self.most_spans)];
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

    pub fn get(&self, id: TraceId) -> Option<Earlier> {
        let until = self.times.iter().find_map(|times| times.get(&key(id)));
        let spans = self.ids.iter().find_map(|ids| Some(ids.at(ids.places.get(&key(id))?)));
        (until.is_some() || spans.is_some()).then(|| Earlier {
            until: until.map_or(0, |&seconds| u64::from(seconds) * SECOND),
            spans: spans.unwrap_or_default(),
        })
    }

    /// Entries that give the same again when inserted in this order.
    pub fn iter(&self) -> impl Iterator<Item = (TraceId, Earlier)> {
        let time = |(&key, &seconds)| (id_for(key), Earlier { until: u64::from(seconds) * SECOND, spans: Vec::new() });
        let spans = self.ids.iter().rev().flat_map(|ids| {
            ids.places.iter().map(|(&key, place)| (id_for(key), Earlier { until: 0, spans: ids.at(place) }))
        });
        self.times.iter().rev().flatten().map(time).chain(spans)
    }

    pub fn bytes(&self) -> usize {
        let ids = self.ids.iter().map(|ids| ids.places.allocation_size() + ids.spans.capacity() * size_of::<u32>());
        self.times.iter().map(Table::allocation_size).chain(ids).sum()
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

    #[test]
    fn times_outlast_ids_within_the_budget_and_survive_a_copy() {
        let id = |number: u128| TraceId((number << 64 | 7).to_be_bytes());
        let mut forgotten = Forgotten::new(1 << 16);
        for number in 0..5000 {
            forgotten.insert(id(number), &Earlier { until: SECOND, spans: vec![fold(SpanId(3)); 10] });
        }
        assert!(forgotten.bytes() <= 1 << 16);

        let mut copy = Forgotten::new(1 << 16);
        forgotten.iter().for_each(|(id, earlier)| copy.insert(id, &earlier));
        for kept in [forgotten, copy] {
            let known = |number| kept.get(id(number)).map(|earlier| (earlier.until, earlier.has(SpanId(3))));
            assert_eq!([4999, 4100, 0].map(known), [Some((SECOND, true)), Some((SECOND, false)), None]);
        }
    }
}
