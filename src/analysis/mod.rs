//! Traces to turns. Pure: no clock, I/O or lock, O(n log n), and no recursion.
//!
//! A [`Forest`] finds the roots. Each root's spans become a tree of nodes, which is repaired (`owners`, `merge`,
//! `fit`), read in order (`sequence`), walked for its critical path (`path`), and written out as a turn (`steps`,
//! `phases`).

mod chain;
mod fit;
mod forest;
mod identity;
mod merge;
mod names;
mod node;
mod outcomes;
mod owners;
mod path;
mod phases;
mod price;
mod saving;
mod sequence;
mod session;
mod split;
mod steps;
mod turns;

pub use forest::{Forest, Rooting};
pub use outcomes::Outcomes;
pub use price::{Price, PriceError};
pub use turns::{Analyser, Doubts};

/// Stands for no index.
const NONE: u32 = u32::MAX;
/// One thing that starts this soon after another ends was set off by it. Frameworks take up to about 40 ms.
const PROMPTLY: u64 = 50_000_000;
