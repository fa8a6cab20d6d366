//! Handing traces from one run to the next.

use super::{Assembler, Kept, shard::Stage};
use crate::{id::TraceId, turn::Nanos};

impl Assembler {
    /// Hands over every trace, open or remembered, to be saved. Those whose turns no scraper has seen are handed
    /// over as open, since what they added to the metrics is about to be lost unseen.
    pub fn save<E>(
        &self,
        scraped_until: Option<Nanos>,
        mut each: impl FnMut(TraceId, &Kept) -> Result<(), E>,
    ) -> Result<(), E> {
        for shard in &self.shards {
            let shard = shard.lock();
            for (id, earlier) in shard.forgotten.iter() {
                each(id, &Kept { earlier: Some(earlier.into()), ..Kept::default() })?;
            }
            for (&id, entry) in &shard.traces {
                if entry.stage == Stage::Closed
                    && entry.is_recountable
                    && scraped_until.is_some_and(|time| entry.since > time || entry.unseen.strong_count() > 0)
                {
                    let mut kept = entry.kept.clone();
                    kept.uncount();
                    each(id, &kept)?;
                } else {
                    each(id, &entry.kept)?;
                }
            }
        }
        Ok(())
    }

    /// Takes back a saved trace. Its open spans count as received, so that this process's account adds up too.
    pub fn resume(&self, id: TraceId, kept: Kept, now: Nanos) {
        if let Some(earlier) = kept.earlier.as_ref().filter(|_| kept.trace.records.is_empty() && kept.open_spans == 0) {
            return self.shard(self.hash(id)).lock().forgotten.insert(id, earlier);
        }
        let now = self.tick(now);
        self.change(self.shard(self.hash(id)), |shard| {
            shard.check_later_if_lone(id, kept.trace.records.iter(), now);
            shard.counts.received += u64::from(kept.open_spans);
            shard.update(id, |entry| {
                (entry.kept, entry.since) = (kept, now);
                if entry.kept.open_spans > 0 {
                    entry.reopen(now);
                }
            });
        });
        self.forget_for_room();
    }
}
