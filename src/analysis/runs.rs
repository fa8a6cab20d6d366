//! Which spans are runs: an agent span, or a wrapper with one under it.

use super::forest::Link;
use crate::trace::{Fact, Flags, Role, Trace, digest};

/// What lies at or under one span.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// The first of its outermost agents, unless the span is a step: when it starts, and a digest of its name.
    first_agent: Option<(u64, u64)>,
    pub has_step: bool,
    /// The root of a turn that has been counted.
    pub has_counted_root: bool,
}

impl Contents {
    /// Stands for the agent that the span is a run of.
    pub fn agent(&self) -> Option<u64> {
        self.first_agent.map(|(_, name)| name)
    }
}

/// By record. `order` has parents first.
pub fn contents(trace: &Trace, links: &[Link], order: &[u32]) -> Vec<Contents> {
    let mut all = vec![Contents::default(); links.len()];
    for &at in order.iter().rev() {
        let (record, own) = (&trace.records[at as usize], &mut all[at as usize]);
        if record.role == Role::Agent {
            own.first_agent = Some((record.start, digest(trace.facts(record).get(Fact::Name).unwrap_or_default())));
        } else if record.role.is_step() {
            (own.first_agent, own.has_step) = (None, true);
        }
        own.has_counted_root |= record.flags.contains(Flags::WAS_ROOT);
        let own = *own;
        if let Some(parent) = all.get_mut(links[at as usize].parent as usize) {
            parent.first_agent = parent.first_agent.into_iter().chain(own.first_agent).min();
            parent.has_step |= own.has_step;
            parent.has_counted_root |= own.has_counted_root;
        }
    }
    all
}
