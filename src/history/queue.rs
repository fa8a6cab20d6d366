//! Rows on their way to the writer. The lock is never held across a write.

use std::{mem, time::Duration};

use parking_lot::{Condvar, Mutex};

use super::row::Row;

/// How long rows gather before they are written together: a transaction costs as much as a dozen rows.
const LINGER: Duration = Duration::from_secs(1);

pub struct Queue {
    limit: usize,
    state: Mutex<State>,
    work: Condvar,
    done: Condvar,
}

#[derive(Default)]
struct State {
    rows: Vec<Row>,
    /// Of `rows`, and of those that the writer holds.
    bytes: usize,
    /// The part of that in one row that would take over half of the queue. Whoever pushed it lends the memory.
    oversized: usize,
    hurry: bool,
    closed: bool,
}

impl Queue {
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default(), work: Condvar::new(), done: Condvar::new() }
    }

    pub fn bytes(&self) -> usize {
        self.state.lock().bytes
    }

    /// Returns whether there was room.
    pub fn push(&self, row: Row) -> bool {
        let mut state = self.state.lock();
        let oversized = self.oversized(&row);
        let fits = if oversized > 0 {
            state.oversized == 0
        } else {
            state.bytes - state.oversized + row.bytes() <= self.limit
        };
        if state.closed || !fits {
            return false;
        }
        state.oversized += oversized;
        state.bytes += row.bytes();
        state.hurry |= state.bytes > self.limit / 2;
        state.rows.push(row);
        if state.rows.len() == 1 || state.hurry {
            self.work.notify_one();
        }
        true
    }

    /// Waits for a batch, which is empty if `patience` ran out first. `None` once the queue is closed and drained.
    pub fn take(&self, patience: Duration) -> Option<Vec<Row>> {
        let mut state = self.state.lock();
        self.work.wait_while_for(&mut state, |state| state.rows.is_empty() && !state.closed, patience);
        if !state.rows.is_empty() {
            self.work.wait_while_for(&mut state, |state| !state.hurry && !state.closed, LINGER);
        } else if state.closed {
            return None;
        }
        state.hurry = false;
        Some(mem::take(&mut state.rows))
    }

    /// Ends the writer's hold on a batch.
    pub fn release(&self, batch: Vec<Row>) {
        let oversized: usize = batch.iter().map(|row| self.oversized(row)).sum();
        let bytes: usize = batch.into_iter().map(|row| row.bytes()).sum();
        let mut state = self.state.lock();
        (state.bytes, state.oversized) = (state.bytes - bytes, state.oversized - oversized);
        self.done.notify_all();
    }

    fn oversized(&self, row: &Row) -> usize {
        if row.bytes() > self.limit / 2 { row.bytes() } else { 0 }
    }

    pub fn wait_for_oversized(&self, patience: Duration) {
        self.done.wait_while_for(&mut self.state.lock(), |state| state.oversized > 0, patience);
    }

    /// Waits until the writer has dealt with every row.
    pub fn drain(&self) {
        let mut state = self.state.lock();
        while state.bytes > 0 {
            state.hurry = !state.rows.is_empty();
            self.work.notify_one();
            self.done.wait(&mut state);
        }
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.work.notify_one();
    }
}
