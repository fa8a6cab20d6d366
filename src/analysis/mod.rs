//! Traces to turns. Pure: no clock, I/O or lock, O(n log n), and no recursion.
//!
//! A [`Forest`] divides a trace into [`Part`]s. Each part's spans become a tree of nodes, which is repaired (`owners`, `merge`,
//! `fit`), read in order (`sequence`), walked for its critical path (`path`), and written out as a turn (`steps`,
//! `phases`).

mod absent_sessions;
mod chain;
mod fit;
mod forest;
mod groups;
mod identity;
mod merge;
mod names;
mod node;
mod orphans;
mod owners;
mod part;
mod path;
mod phases;
mod price;
mod runs;
mod saving;
mod sequence;
mod session;
mod split;
mod steps;
mod stream;
mod turns;

pub use absent_sessions::Session;
pub use forest::{Forest, Joining, Rooting};
pub use part::{Member, Part};
pub use price::{Price, PriceError};
pub use runs::Patience;
pub use turns::{Analyser, Doubts};

/// Stands for no index.
const NONE: u32 = u32::MAX;
/// One thing that starts this soon after another ends was set off by it. Frameworks take up to about 40 ms.
const PROMPTLY: u64 = 50_000_000;
