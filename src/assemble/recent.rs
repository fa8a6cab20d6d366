//! A map that keeps what was put in it lately, within a fixed size.

use std::hash::Hash;

use hashbrown::HashMap;

/// It has two generations. When the newer is full, the older is dropped.
pub struct Recent<K, V> {
    newer: HashMap<K, V, ahash::RandomState>,
    older: HashMap<K, V, ahash::RandomState>,
    per_generation: usize,
}

/// How many entries the largest table within `bytes` holds, and what it takes. It has a power of two of slots.
pub fn table_within<Entry>(bytes: usize) -> (usize, usize) {
    let slot = size_of::<Entry>() + 1;
    let slots = 1 << (bytes / slot).max(8).ilog2();
    (slots / 8 * 7, slots * slot)
}

impl<K: Copy + Eq + Hash, V: Copy> Recent<K, V> {
    pub fn within(bytes: usize) -> Self {
        let (per_generation, _) = table_within::<(K, V)>(bytes / 2);
        Self { newer: HashMap::default(), older: HashMap::default(), per_generation }
    }

    pub fn get(&self, key: K) -> Option<V> {
        self.newer.get(&key).or_else(|| self.older.get(&key)).copied()
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.newer.len() >= self.per_generation {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(key, value);
    }

    /// Entries that give the same again when inserted in this order.
    pub fn iter(&self) -> impl Iterator<Item = (K, V)> {
        self.older.iter().chain(&self.newer).map(|(&key, &value)| (key, value))
    }

    pub fn bytes(&self) -> usize {
        self.newer.allocation_size() + self.older.allocation_size()
    }
}
