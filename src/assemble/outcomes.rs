//! What became of spans.

use std::ops::AddAssign;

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
    /// Lost to a fault in the exporter.
    pub failed: u64,
}

impl Outcomes {
    pub fn named(&self) -> [(&'static str, u64); 6] {
        let Self { analysed, late, duplicate, no_agent_work, ignored, failed } = *self;
        [
            ("analysed", analysed),
            ("late", late),
            ("duplicate", duplicate),
            ("no_agent_work", no_agent_work),
            ("ignored", ignored),
            ("failed", failed),
        ]
    }

    pub fn total(&self) -> u64 {
        self.named().iter().map(|(_, count)| count).sum()
    }
}

impl AddAssign for Outcomes {
    fn add_assign(&mut self, other: Self) {
        self.analysed += other.analysed;
        self.late += other.late;
        self.duplicate += other.duplicate;
        self.no_agent_work += other.no_agent_work;
        self.ignored += other.ignored;
        self.failed += other.failed;
    }
}
