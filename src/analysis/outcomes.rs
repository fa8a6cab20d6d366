//! What became of spans.

use std::ops::Add;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcomes {
    /// Part of a turn or a standalone step.
    pub analysed: u64,
    /// Part of a turn that had been counted.
    pub late: u64,
    /// Resent, or a lone copy of a call in another trace.
    pub duplicate: u64,
    pub no_agent_work: u64,
    pub ignored: u64,
}

impl Outcomes {
    pub fn named(&self) -> [(&'static str, u64); 5] {
        let Self { analysed, late, duplicate, no_agent_work, ignored } = *self;
        [
            ("analysed", analysed),
            ("late", late),
            ("duplicate", duplicate),
            ("no_agent_work", no_agent_work),
            ("ignored", ignored),
        ]
    }

    pub fn total(&self) -> u64 {
        self.named().iter().map(|(_, count)| count).sum()
    }
}

impl Add for Outcomes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            analysed: self.analysed + other.analysed,
            late: self.late + other.late,
            duplicate: self.duplicate + other.duplicate,
            no_agent_work: self.no_agent_work + other.no_agent_work,
            ignored: self.ignored + other.ignored,
        }
    }
}
