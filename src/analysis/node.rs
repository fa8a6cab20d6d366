//! One span of one turn, while it is being analysed.
//!
//! Nodes sit in a slice by start time. The root is first and a parent is always before its children, so a pass from
//! the front goes down the tree and a pass from the back goes up it.

use super::NONE;
use crate::{
    short::little_endian as number,
    trace::{Fact, Facts, Flags, Record, Role},
    turn::{Phase, StepStatus, Tokens},
};

#[derive(Clone, Default)]
pub struct Node<'a> {
    pub record: Option<&'a Record>,
    pub facts: Facts<'a>,
    pub parent: u32,
    pub start: u64,
    pub end: u64,
    pub role: Role,
    pub flags: Flags,
    pub status: StepStatus,
    /// Set outright, here or above.
    pub phase: Option<Phase>,
    pub is_leaf: bool,
    /// Merged into another node, or part of a step's own time.
    pub gone: bool,
    pub said: Said<'a>,

    /// Failed attempts inside the span, and when the attempt after them began.
    pub hidden_retries: u32,
    pub retry_until: u64,
    pub copies: u32,
    /// The agent, tool or root in whose conversation it takes part.
    pub agent: u32,
    /// The nearest node, this one included, that has a name from the user.
    pub namer: u32,
    /// Its place among the turn's steps, else that of the nearest step above it.
    pub step: u32,
}

/// What the span's attributes said.
#[derive(Clone, Copy, Default)]
pub struct Said<'a> {
    pub name: &'a [u8],
    pub model: &'a [u8],
    pub provider: &'a [u8],
    pub error_type: &'a [u8],
    pub tokens: Tokens,
    pub cost: Option<f64>,
    /// Of the cost.
    pub output_share: Option<f64>,
    /// Unix nanoseconds.
    pub first_token: Option<u64>,
    pub queue: Option<u64>,
    /// Zero if there is none.
    pub call_id: u32,
    pub status_code: Option<u16>,
    /// There are facts that have no field here, which are read from the span when they are needed.
    pub has_more: bool,
}

impl Said<'_> {
    pub fn has_usage(&self) -> bool {
        self.tokens.input.is_some() || self.tokens.output.is_some()
    }
}

impl<'a> Node<'a> {
    /// Fills in a node from [`Self::blank`], in its place: it is too large to move cheaply.
    pub fn read(&mut self, record: &'a Record, facts: Facts<'a>, parent: u32, start: u64, end: u64) {
        (self.record, self.facts, self.parent, self.start, self.end) = (Some(record), facts, parent, start, end);
        (self.flags, self.status, self.phase) = (record.flags, record.status, record.phase);
        self.role = if record.role == Role::Session { Role::Plain } else { record.role };
        let said = &mut self.said;
        for (fact, bytes) in facts.iter() {
            let count = || Some(number(bytes) as u32);
            match fact {
                Fact::Name => said.name = bytes,
                Fact::Model => said.model = bytes,
                Fact::Provider => said.provider = bytes,
                Fact::ErrorType => said.error_type = bytes,
                Fact::InputTokens => said.tokens.input = count(),
                Fact::CachedTokens => said.tokens.cached = count(),
                Fact::CacheWriteTokens => said.tokens.cache_write = count(),
                Fact::OutputTokens => said.tokens.output = count(),
                Fact::ReasoningTokens => said.tokens.reasoning = count(),
                Fact::Cost => said.cost = Some(f64::from_bits(number(bytes))),
                Fact::OutputShare => said.output_share = Some(f64::from_bits(number(bytes))),
                Fact::FirstToken => said.first_token = Some(start.saturating_add(number(bytes))),
                Fact::Queue => said.queue = Some(number(bytes)),
                Fact::LastAttempt => self.retry_until = start.saturating_add(number(bytes)),
                Fact::CallId => said.call_id = number(bytes) as u32,
                Fact::StatusCode => said.status_code = Some(number(bytes) as u16),
                Fact::Agent | Fact::Conversation | Fact::Version => {}
                _ => said.has_more = true,
            }
        }
    }

    /// With no record, it stands in for a root that never arrived.
    pub fn blank() -> Self {
        Self { parent: NONE, is_leaf: true, namer: NONE, step: NONE, ..Self::default() }
    }

    pub fn duration(&self) -> u64 {
        self.end - self.start
    }

    pub fn failed(&self) -> bool {
        self.status != StepStatus::Ok
    }

    pub fn is_step(&self) -> bool {
        !self.gone && self.role.is_step()
    }

    pub fn is(&self, role: Role) -> bool {
        !self.gone && self.role == role
    }

    /// A leaf below the root that is no step.
    pub fn is_logic(&self) -> bool {
        !self.gone && !self.role.is_step() && self.is_leaf && self.parent != NONE
    }

    pub fn scope(&self) -> u32 {
        self.record.map_or(0, |record| record.scope)
    }

    pub fn rare(&self, fact: Fact) -> Option<u64> {
        if self.said.has_more { self.facts.number(fact) } else { None }
    }
}

/// A node and its parent.
pub fn with_parent<'n, 'a>(nodes: &'n mut [Node<'a>], at: usize) -> (&'n mut Node<'a>, &'n mut Node<'a>) {
    let parent = nodes[at].parent as usize;
    pair(nodes, at, parent)
}

pub fn pair<'n, 'a>(nodes: &'n mut [Node<'a>], a: usize, b: usize) -> (&'n mut Node<'a>, &'n mut Node<'a>) {
    let [a, b] = nodes.get_disjoint_mut([a, b]).expect("two different nodes");
    (a, b)
}
