//! Sessions: one long span, such as a connection, with separate runs of an agent under it.

use bumpalo::Bump;

use super::{NONE, forest::Link};
use crate::{
    trace::{Flags, Record, Role},
    turn::SECOND,
};

const SILENCE: u64 = 30 * SECOND;

#[derive(Clone, Copy, Default)]
struct State {
    holds_agent: bool,
    /// A run at or below it has already been counted as a turn.
    holds_counted: bool,
    /// It is an agent or a step, or lies under one.
    enclosed: bool,
    /// Of its children so far.
    runs: u32,
    busy_until: u64,
    fell_silent: bool,
    is_session: bool,
}

/// Makes the children of each session roots. `order` is by start, parents first.
pub fn divide(records: &[Record], links: &mut [Link], order: &[u32], scratch: &Bump) {
    if records.iter().filter(|record| record.role == Role::Agent).nth(1).is_none() {
        return;
    }
    let states = scratch.alloc_slice_fill_copy(records.len(), State::default());
    for &at in order.iter().rev() {
        let (record, state) = (&records[at as usize], &mut states[at as usize]);
        state.holds_agent |= record.role == Role::Agent;
        state.holds_counted |= record.flags.contains(Flags::WAS_ROOT);
        let state = *state;
        if let Some(parent) = states.get_mut(links[at as usize].parent as usize) {
            parent.holds_agent |= state.holds_agent && !record.role.is_step();
            parent.holds_counted |= state.holds_counted;
        }
    }
    for &at in order {
        let (record, link) = (&records[at as usize], &links[at as usize]);
        let within = states.get(link.parent as usize).is_some_and(|parent| parent.enclosed);
        states[at as usize].enclosed = within || record.role == Role::Agent || record.role.is_step();
        if within || link.parent == NONE || record.flags.contains(Flags::TRANSPORT) {
            continue;
        }
        let is_run = states[at as usize].holds_agent && !record.role.is_step();
        // A session's own span arrives last, when its early runs may have been counted on their own.
        let counted_apart =
            states[link.parent as usize].holds_counted && !records[link.parent as usize].flags.contains(Flags::IN_TURN);
        let parent = &mut states[link.parent as usize];
        parent.fell_silent |= parent.runs > 0 && link.start > parent.busy_until + SILENCE;
        parent.is_session |= is_run && parent.runs > 0 && (parent.fell_silent || counted_apart);
        parent.runs += u32::from(is_run);
        parent.busy_until = parent.busy_until.max(link.end);
    }
    for &at in order {
        let parent = links[at as usize].parent as usize;
        if states.get(parent).is_some_and(|parent| parent.is_session) {
            (links[at as usize].parent, links[at as usize].root) = (NONE, at);
        } else if let Some(above) = links.get(parent) {
            links[at as usize].root = above.root;
        }
    }
}
