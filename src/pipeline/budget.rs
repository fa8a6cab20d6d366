//! The one memory budget, and each part's share of it.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub budget: ByteSize,
}

/// Fixed shares, so that no part can starve another. The tenth that is left is for the program and its allocator.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    pub requests: usize,
    /// Open and remembered.
    pub traces: usize,
    pub series: usize,
    pub history: usize,
    pub forwarding: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { budget: ByteSize::mib(512) }
    }
}

impl Budget {
    pub const SMALLEST: ByteSize = ByteSize::mib(32);

    pub fn shares(&self) -> Shares {
        let percent = |share| self.budget.as_u64() as usize / 100 * share;
        Shares {
            requests: percent(30),
            traces: percent(42),
            series: percent(10),
            history: percent(2),
            forwarding: percent(6),
        }
    }
}
