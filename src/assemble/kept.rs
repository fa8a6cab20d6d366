//! The part of a trace's entry that outlasts a restart.

use serde::{Deserialize, Serialize};

use super::forgotten::Earlier;
use crate::trace::{Flags, LATEST_TIME, Trace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub(super) trace: Trace,
    /// Spans received since it last closed, resent ones included.
    pub(super) open_spans: u32,
    /// Present if the trace had been forgotten when these spans arrived.
    pub(super) earlier: Option<Box<Earlier>>,
    /// Its turns are to be counted again, but are in the history already.
    pub(super) is_stored: bool,
}

impl Kept {
    pub(super) fn heap_bytes(&self) -> usize {
        self.trace.heap_bytes() + self.earlier.as_ref().map_or(0, |earlier| earlier.bytes())
    }

    /// Leaves one record of each span, and none of a span that was counted before the trace was forgotten.
    pub(super) fn drop_resent(&mut self) {
        self.trace.deduplicate();
        if let Some(earlier) = &self.earlier {
            self.trace.records.retain(|record| !earlier.has(record.id));
        }
    }

    pub(super) fn has_never_closed(&self) -> bool {
        let is_old = |flags: Flags| flags.contains(Flags::SEEN) && !flags.contains(Flags::BORROWED);
        self.earlier.is_none() && !self.trace.records.iter().any(|record| is_old(record.flags))
    }

    /// Undoes its one closing.
    pub(super) fn uncount(&mut self) {
        self.open_spans = 0;
        for record in &mut self.trace.records {
            record.flags -= Flags::COUNTED | Flags::IN_TURN | Flags::WAS_ROOT;
            if !record.flags.contains(Flags::BORROWED) {
                record.flags -= Flags::SEEN;
                self.open_spans += 1;
            }
        }
        self.is_stored = true;
    }

    /// Whether a turn of it was counted as incomplete, so that more of that turn may come much later.
    pub(super) fn is_awaited(&self) -> bool {
        let flags = self.trace.records.iter().fold(Flags::empty(), |flags, record| flags | record.flags);
        flags.contains(Flags::IN_TURN) && !flags.contains(Flags::WAS_ROOT)
    }

    pub(super) fn into_earlier(self) -> Earlier {
        let mut earlier = self.earlier.map(|earlier| *earlier).unwrap_or_default();
        let in_turns = self.trace.records.iter().filter(|record| record.flags.contains(Flags::IN_TURN));
        earlier.until = in_turns.fold(earlier.until, |until, record| until.max(record.end));
        earlier.add(&self.trace.records);
        earlier
    }

    /// Whether what was read from a disk holds to what the analysis relies on.
    pub fn is_sound(&self) -> bool {
        let records = &self.trace.records;
        let unseen = records.iter().filter(|record| !record.flags.contains(Flags::SEEN)).count();
        unseen <= self.open_spans as usize
            && records.iter().all(|record| record.start <= record.end && record.end <= LATEST_TIME)
    }
}
