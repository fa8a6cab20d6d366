//! The least that can be kept of a trace that has been counted: its span ids, and when its turns ended.
//!
//! It takes a thirtieth of the room of the whole trace, and still stops a resent span from counting again, and the rest
//! of an incomplete turn from arriving with its root and looking like a whole turn with a hole in it.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    id::{SpanId, TraceId},
    trace::Record,
};

/// What was counted of a trace before it was forgotten.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The Unix time at which the last span of its turns ended, or zero if it had only standalone steps.
    pub until: u64,
    /// One of those turns was incomplete, so more of it may come much later.
    pub is_awaited: bool,
    /// Folded and sorted.
    spans: Vec<u32>,
}

fn fold(id: SpanId) -> u32 {
    (id.0 ^ id.0 >> 32) as u32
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

/// Awaited traces have room of their own, which the far more numerous others cannot take.
pub struct Forgotten {
    awaited: Generations,
    finished: Generations,
}

impl Forgotten {
    pub fn new(budget: usize) -> Self {
        Self { awaited: Generations::new(budget / 3, true), finished: Generations::new(budget / 3 * 2, false) }
    }

    pub fn insert(&mut self, id: TraceId, earlier: &Earlier) {
        if earlier.is_awaited { &mut self.awaited } else { &mut self.finished }.insert(id, earlier);
    }

    /// A trace that is awaited once stays so, which makes that the later of two entries.
    pub fn get(&self, id: TraceId) -> Option<Earlier> {
        self.awaited.get(id).or_else(|| self.finished.get(id))
    }

    /// In an order in which they can be inserted again.
    pub fn iter(&self) -> impl Iterator<Item = (TraceId, Earlier)> {
        self.finished.iter().chain(self.awaited.iter())
    }

    pub fn bytes(&self) -> usize {
        let generations = self.awaited.both.iter().chain(&self.finished.both);
        generations.map(|it| it.places.allocation_size() + it.spans.capacity() * size_of::<u32>()).sum()
    }
}

/// When the newer generation is full, the older goes.
struct Generations {
    both: [Generation; 2],
    most_traces: usize,
    most_spans: usize,
    is_awaited: bool,
}

#[derive(Default)]
struct Generation {
    places: HashMap<TraceId, Place, ahash::RandomState>,
    spans: Vec<u32>,
}

struct Place {
    until: u64,
    spans: std::ops::Range<u32>,
}

impl Generations {
    fn new(budget: usize, is_awaited: bool) -> Self {
        // A table has a power of two of slots, and fills seven in eight. The ids get the rest of a generation's room.
        let slot = size_of::<(TraceId, Place)>() + 1;
        let slots = 1 << (budget / 2 * 3 / 5 / slot).max(8).ilog2();
        let most_spans = (budget / 2).saturating_sub(slots * slot) / size_of::<u32>();
        Self { both: Default::default(), most_traces: slots / 8 * 7, most_spans, is_awaited }
    }

    fn insert(&mut self, id: TraceId, earlier: &Earlier) {
        let [newer, older] = &mut self.both;
        let more = &earlier.spans[..earlier.spans.len().min(self.most_spans)];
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
        newer.places.insert(id, Place { until: earlier.until, spans: start as u32..newer.spans.len() as u32 });
    }

    fn read(&self, generation: &Generation, place: &Place) -> Earlier {
        let spans = generation.spans[place.spans.start as usize..place.spans.end as usize].to_vec();
        Earlier { until: place.until, is_awaited: self.is_awaited, spans }
    }

    fn get(&self, id: TraceId) -> Option<Earlier> {
        self.both.iter().find_map(|generation| Some(self.read(generation, generation.places.get(&id)?)))
    }

    fn iter(&self) -> impl Iterator<Item = (TraceId, Earlier)> {
        let oldest_first = self.both.iter().rev();
        oldest_first.flat_map(move |it| it.places.iter().map(move |(&id, place)| (id, self.read(it, place))))
    }
}
