//! Spans whose parent is absent. Each joins a root that covers its start, becomes a root, or stays without one.

use ahash::{AHashMap, AHashSet};

use super::{
    NONE, SHORTEST_PAUSE,
    forest::{Joining, Link, Rooting},
    runs::{self, Contents},
};
use crate::{
    id::SpanId,
    trace::{Flags, Record, TOLERANCE, Trace},
    turn::SECOND,
};

/// One pause between two runs of an agent may be a workflow's back-off. This many are a person taking turns.
const PAUSES_OF_A_SESSION: u32 = 2;
/// A workflow may fan out to one sub-agent, but not for this long or this often with nothing else to do.
const LONGEST_FAN_OUT: u64 = 15 * 60 * SECOND;
const WIDEST_FAN_OUT: usize = 500;

/// A span with nothing above it, and what is under it.
#[derive(Clone, Copy)]
struct Top<'a> {
    at: u32,
    record: &'a Record,
    contents: Contents,
    in_session: bool,
}

/// What the children of one absent span tell about it.
#[derive(Clone, Copy)]
struct AbsentSpan {
    first_start: u64,
    last_start: u64,
    last_end: u64,
    /// It has steps that are in no agent below it, so it does a turn's work itself.
    has_own_steps: bool,
}

/// Needs `order` to have parents first, and leaves it so.
pub fn place(trace: &Trace, links: &mut [Link], order: &mut [u32]) {
    let is_top = |link: &Link| link.parent == NONE && link.rooting != Rooting::Rootless;
    let places: Vec<u32> = (0..).zip(&*links).filter(|(_, link)| is_top(link)).map(|(at, _)| at).collect();
    // Most traces with an orphan are one server span under a caller that sends nothing here.
    if let [only] = places[..] {
        let record = &trace.records[only as usize];
        links[only as usize].rooting = rooting(record, record.may_be_root());
        return;
    }
    let contents = runs::contents(trace, links, order);
    let top =
        |at: u32| Top { at, record: &trace.records[at as usize], contents: contents[at as usize], in_session: false };
    let mut tops: Vec<Top<'_>> = places.into_iter().map(top).collect();
    // A true root may start a rounding later than what it covers.
    tops.sort_unstable_by_key(|&Top { at, record, .. }| {
        let lead = if record.parent == SpanId::NONE { TOLERANCE } else { 0 };
        (record.start.saturating_sub(lead), !record.may_be_root(), u64::MAX - record.end, at)
    });
    let absent = absent_spans(&tops);
    let sessions = sessions(&tops, &absent);
    for top in &mut tops {
        top.in_session = sessions.contains(&top.record.parent);
    }
    join(&tops, &absent, links);

    for &at in &*order {
        let link = links[at as usize];
        let is_under_guess =
            link.joining == Joining::NotJoined && link.parent != NONE && links[link.parent as usize].is_guessed;
        links[at as usize].is_guessed |= is_under_guess;
    }
    order.sort_by_key(|&at| links[at as usize].is_guessed);
}

fn rooting(record: &Record, is_root: bool) -> Rooting {
    match record.flags.contains(Flags::REMOTE_PARENT) {
        _ if record.parent == SpanId::NONE => Rooting::Rooted,
        _ if !is_root => Rooting::Rootless,
        true => Rooting::AbsentCaller,
        false => Rooting::AbsentParent,
    }
}

fn absent_spans(tops: &[Top<'_>]) -> AHashMap<SpanId, AbsentSpan> {
    let mut all = AHashMap::new();
    for Top { record, contents, .. } in tops.iter().filter(|top| top.record.parent != SpanId::NONE) {
        let first = AbsentSpan { first_start: record.start, last_start: 0, last_end: 0, has_own_steps: false };
        let parent = all.entry(record.parent).or_insert(first);
        parent.last_start = record.start;
        parent.last_end = parent.last_end.max(record.end);
        parent.has_own_steps |= contents.has_step && contents.agent().is_none();
    }
    all
}

/// The absent spans whose children are separate turns. A session's own span arrives when it ends, which may be never,
/// so it is known by its runs: one agent keeps being run, and nothing else is done.
fn sessions(tops: &[Top<'_>], absent: &AHashMap<SpanId, AbsentSpan>) -> AHashSet<SpanId> {
    #[derive(Default)]
    struct Runs {
        all: u32,
        after_a_pause: u32,
        has_counted: bool,
    }
    let only_has_runs = |top: &&Top<'_>| absent.get(&top.record.parent).is_some_and(|parent| !parent.has_own_steps);
    let runs: Vec<_> = tops.iter().filter(only_has_runs).filter_map(|top| Some((top, top.contents.agent()?))).collect();
    let (mut agents, mut busy_until) = (AHashMap::<u64, Runs>::new(), 0);
    for &(Top { record, contents, .. }, name) in &runs {
        let agent = agents.entry(name).or_default();
        agent.after_a_pause += u32::from(agent.all > 0 && record.start > busy_until + SHORTEST_PAUSE.0);
        agent.all += 1;
        agent.has_counted |= contents.has_counted_root;
        busy_until = busy_until.max(record.end);
    }
    let extent = runs.first().map_or(0, |(first, _)| busy_until - first.record.start);
    let is_endless = runs.len() > WIDEST_FAN_OUT || (agents.len() == 1 && extent > LONGEST_FAN_OUT);
    let takes_turns = |agent: &Runs| {
        agent.after_a_pause >= PAUSES_OF_A_SESSION || (agent.all > 1 && (agent.has_counted || is_endless))
    };
    runs.iter().filter(|(_, name)| takes_turns(&agents[name])).map(|(top, _)| top.record.parent).collect()
}

fn join(tops: &[Top<'_>], absent: &AHashMap<SpanId, AbsentSpan>, links: &mut [Link]) {
    // Of the roots so far, the one that ends last: among all, and among those with no remote parent.
    let (mut any, mut local) = (None::<&Top<'_>>, None::<&Top<'_>>);
    for top in tops {
        let (record, link) = (top.record, &mut links[top.at as usize]);
        let is_remote = record.flags.contains(Flags::REMOTE_PARENT);
        if let (Some(parent), Some(root)) = (absent.get(&record.parent), if is_remote { local } else { any }) {
            link.joining = joining(top, parent, root);
            if link.joining != Joining::NotJoined {
                (link.parent, link.is_guessed) = (root.at, true);
                continue;
            }
        }
        (link.rooting, link.in_session) = (rooting(record, top.can_be_root()), top.in_session);
        if link.rooting != Rooting::Rootless {
            any = any.filter(|root| root.record.end >= record.end).or(Some(top));
            if !is_remote {
                local = local.filter(|root| root.record.end >= record.end).or(Some(top));
            }
        }
    }
}

/// Whether `orphan` belongs under a root that started before it. Several turns of one trace may run at once, and the
/// steps of one that is under way must not be given to one that has finished.
fn joining(orphan: &Top<'_>, parent: &AbsentSpan, root: &Top<'_>) -> Joining {
    let (start, end) = (root.record.start, root.record.end);
    let are_siblings = orphan.record.parent == root.record.parent;
    let is_apart = if are_siblings {
        orphan.can_be_root()
    } else {
        let began_before = orphan.record.clock == root.record.clock && parent.first_start + TOLERANCE < start;
        // A root that has no agent yet may be a handler that returned a stream, whose agent is the absent span.
        let went_on = root.contents.agent().is_some() && parent.last_start > end + TOLERANCE;
        began_before || went_on || (orphan.in_session && root.in_session)
    };
    let last_end = if are_siblings { orphan.record.end } else { parent.last_end };
    if is_apart || orphan.record.start >= end {
        Joining::NotJoined
    } else if last_end > end + TOLERANCE {
        Joining::Outliving
    } else {
        Joining::Within
    }
}

impl Top<'_> {
    fn can_be_root(&self) -> bool {
        self.record.may_be_root() || self.in_session
    }
}
