//! The account of every span.

use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::Outcomes;

/// Why a trace, or some of it, closed. Where several reasons apply, the last of them is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Settled,
    NoParent,
    Idle,
    /// It had no agent work, and its room was needed.
    NoAgentWork,
    Evicted,
    Shutdown,
    /// A turn had more spans than the limit.
    TooLarge,
    Panic,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub received: u64,
    pub outcomes: Outcomes,
    pub open_spans: u64,
    pub open_traces: u64,
    /// By `Reason as usize`.
    pub closed: [u64; Reason::COUNT],
}
