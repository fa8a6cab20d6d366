//! The attribute keys that somebody wants. All others are skipped unread.

use hashbrown::HashMap;

/// A wanted key. Ids count up from zero in the order of insertion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyId(pub u16);

#[derive(Clone, Debug, Default)]
pub struct Keys {
    ids: HashMap<Box<[u8]>, KeyId, ahash::RandomState>,
}

impl Keys {
    /// Adds a key, or returns the id that it already has.
    pub fn insert(&mut self, key: &str) -> KeyId {
        let next = KeyId(self.ids.len() as u16);
        *self.ids.entry(key.as_bytes().into()).or_insert(next)
    }

    pub fn get(&self, key: &[u8]) -> Option<KeyId> {
        self.ids.get(key).copied()
    }
}
