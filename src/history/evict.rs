//! Keeps the database within its age and size.
//!
//! Turns are removed in order of arrival, because neighbours share pages and only an emptied page is any gain.

use std::collections::hash_map::Entry;

use ahash::{AHashMap, AHashSet};
use rusqlite::{Connection, OptionalExtension, Result};

/// How many of its slowest turns a group keeps.
struct Keep {
    ordinary: i64,
    failed: i64,
}

/// A stage applies only once those before it have nothing left to remove.
const STAGES: [Keep; 4] = [
    Keep { ordinary: 20, failed: 1000 },
    Keep { ordinary: 5, failed: 100 },
    Keep { ordinary: 1, failed: 1 },
    Keep { ordinary: 0, failed: 0 },
];

/// Turns looked at between two checks of the size.
const SWEEP: i64 = 64;

/// The order of `turns_by_group`: duration, start and id.
type Rank = (i64, i64, i64);

/// The last turn that each stage has looked at.
#[derive(Default)]
pub struct Thinning([i64; STAGES.len()]);

impl Thinning {
    pub fn fit(&mut self, db: &Connection, max_pages: i64) -> Result<()> {
        let pages = |name| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        for (keep, cursor) in STAGES.iter().zip(&mut self.0) {
            let mut bars = AHashMap::new();
            while pages("page_count")? - pages("freelist_count")? > max_pages && sweep(db, keep, cursor, &mut bars)? {}
        }
        let excess = pages("page_count")? - max_pages;
        if excess > 0 {
            // It frees one page for each row that is read.
            db.pragma(None, "incremental_vacuum", excess, |_| Ok(()))?;
        }
        Ok(())
    }
}

/// Thins the next few turns, and returns whether there were any.
fn sweep(db: &Connection, keep: &Keep, cursor: &mut i64, bars: &mut AHashMap<i64, Option<Rank>>) -> Result<bool> {
    let next: Vec<(i64, Rank)> = db
        .prepare_cached("SELECT group_id, duration_nanos, start_ms, id FROM turns WHERE id > ? ORDER BY id LIMIT ?")?
        .query_map([*cursor, SWEEP], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?))))?
        .collect::<Result<_>>()?;
    let mut doomed = Vec::new();
    for &(group, rank @ (.., id)) in &next {
        let bar = match bars.entry(group) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(slowest_unkept(db, group, keep)?),
        };
        if Some(rank) <= bar {
            doomed.push((id, group));
        }
        *cursor = id;
    }
    remove(db, &doomed)?;
    Ok(!next.is_empty())
}

fn slowest_unkept(db: &Connection, group: i64, keep: &Keep) -> Result<Option<Rank>> {
    db.prepare_cached(
        "SELECT duration_nanos, start_ms, id FROM turns WHERE group_id = ?1 ORDER BY 1 DESC, 2 DESC, 3 DESC
         LIMIT 1 OFFSET (SELECT iif(status = 'error', ?2, ?3) FROM groups WHERE id = ?1)",
    )?
    .query_one([group, keep.failed, keep.ordinary], |row| row.try_into())
    .optional()
}

/// When the first turn was stored.
pub fn oldest(db: &Connection) -> Result<Option<i64>> {
    db.prepare_cached("SELECT stored_ms FROM turns ORDER BY id LIMIT 1")?.query_one([], |row| row.get(0)).optional()
}

pub fn expire(db: &Connection, cutoff_ms: i64) -> Result<()> {
    while oldest(db)?.is_some_and(|stored_ms| stored_ms <= cutoff_ms) {
        let doomed: Vec<(i64, i64)> = db
            .prepare_cached("SELECT id, group_id FROM (SELECT id, group_id, stored_ms FROM turns ORDER BY id LIMIT ?) WHERE stored_ms <= ?")?
            .query_map([SWEEP, cutoff_ms], |row| row.try_into())?
            .collect::<Result<_>>()?;
        remove(db, &doomed)?;
    }
    Ok(())
}

/// Takes turns by id and group, and with them the groups that they leave empty.
fn remove(db: &Connection, turns: &[(i64, i64)]) -> Result<()> {
    let mut remove_turn = db.prepare_cached("DELETE FROM turns WHERE id = ?")?;
    let mut remove_group =
        db.prepare_cached("DELETE FROM groups WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM turns WHERE group_id = ?1)")?;
    for (id, _) in turns {
        remove_turn.execute([id])?;
    }
    for group in turns.iter().map(|(_, group)| group).collect::<AHashSet<_>>() {
        remove_group.execute([group])?;
    }
    Ok(())
}
