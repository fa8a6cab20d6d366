//! The least that can be kept of a trace whose turn was counted as incomplete.
//!
//! Without it, the rest of that turn would arrive with its root and look like a whole turn with a hole in it.

use hashbrown::HashMap;

use crate::id::TraceId;

/// An entry with its control byte, in a table at its emptiest.
const ENTRY_BYTES: usize = 58;

/// Two generations: when the newer is full, the older goes.
pub struct Forgotten {
    generations: [HashMap<TraceId, u64, ahash::RandomState>; 2],
    capacity: usize,
}

impl Forgotten {
    pub fn new(budget: usize) -> Self {
        Self { generations: Default::default(), capacity: budget / 2 / ENTRY_BYTES }
    }

    /// `time` is a Unix time at which the turn was under way.
    pub fn insert(&mut self, id: TraceId, time: u64) {
        if self.generations[0].len() >= self.capacity {
            self.generations.swap(0, 1);
            self.generations[0].clear();
        }
        self.generations[0].insert(id, time);
    }

    pub fn get(&self, id: TraceId) -> Option<u64> {
        self.generations.iter().filter(|times| !times.is_empty()).find_map(|times| times.get(&id).copied())
    }

    pub fn iter(&self) -> impl Iterator<Item = (TraceId, u64)> {
        self.generations.iter().rev().flatten().map(|(&id, &time)| (id, time))
    }

    pub fn bytes(&self) -> usize {
        self.generations.iter().map(HashMap::allocation_size).sum()
    }
}
