//! Counts exports by protocol and result.

use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::protocol::Protocol;

#[derive(Clone, Copy, Debug, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Outcome {
    Accepted,
    Invalid,
    TooLarge,
    Overloaded,
    Unauthorized,
}

pub(super) struct Requests {
    family: Family<[(&'static str, &'static str); 2], Counter>,
    /// The family's members, so that counting takes no lock and no hash.
    counters: [[Counter; Outcome::COUNT]; Protocol::COUNT],
}

impl Requests {
    pub fn new() -> Self {
        let family = Family::<_, Counter>::default();
        let counters = std::array::from_fn(|protocol| {
            std::array::from_fn(|outcome| {
                let (protocol, outcome) = (Protocol::VARIANTS[protocol], Outcome::VARIANTS[outcome]);
                family.get_or_create_owned(&[("protocol", protocol.into()), ("result", outcome.into())])
            })
        });
        Self { family, counters }
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("agent_exporter_requests", "OTLP trace exports, by protocol and result", self.family.clone());
    }

    /// Returns the new count.
    pub fn count(&self, protocol: Protocol, outcome: Outcome) -> u64 {
        self.counters[protocol as usize][outcome as usize].inc() + 1
    }
}
