//! The batches of one busy process: many turns at once, each with fresh ids and its own timing.

use std::{ops::AddAssign, time::SystemTime};

use opentelemetry_proto::tonic::{common::v1::any_value::Value, trace::v1::Span};
use prost::Message;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::recording::{Recording, times, value};

const TURNS_AT_ONCE: usize = 64;
/// The first and second fields of a message, where they hold messages.
const FIRST: u8 = 0x0a;
const SECOND: u8 = 0x12;

/// The share of turns that have each fault.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub missing_root: f64,
    pub unique_names: f64,
}

/// What a sender has put into its batches. Calls and tokens are those of the GenAI conventions.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub turns: u64,
    pub spans: u64,
    pub tool_calls: u64,
    pub input_tokens: u64,
}

pub struct Batch {
    pub protobuf: Vec<u8>,
    pub spans: u64,
}

pub struct Sender {
    recording: Recording,
    /// Copies of the recording's spans, which are written over for each turn.
    drafts: Vec<Span>,
    faults: Faults,
    dice: SmallRng,
    running: Vec<Turn>,
    /// How many more turns it will begin.
    pub turns_left: u64,
    /// The trace of all its turns, if they are not to have one each.
    pub one_trace: Option<u128>,
    pub totals: Totals,
}

struct Turn {
    /// Makes its span ids and names differ from those of other turns.
    mask: u128,
    trace_id: u128,
    start: u64,
    /// Time runs slower by this factor, and slower still by this much each second.
    stretch: (f64, f64),
    next_span: usize,
    lacks_root: bool,
    has_unique_names: bool,
}

impl Sender {
    pub fn new(recording: Recording, seed: u64, turns: u64, faults: Faults) -> Self {
        let drafts = recording.spans.iter().map(|(_, span)| span.clone()).collect();
        let dice = SmallRng::seed_from_u64(seed);
        Self {
            recording,
            drafts,
            faults,
            dice,
            running: Vec::new(),
            turns_left: turns,
            one_trace: None,
            totals: Totals::default(),
        }
    }

    /// An export request, or `None` when every turn has ended. Turns start now, so start the server first.
    pub fn batch(&mut self, size: u64) -> Option<Batch> {
        let mut by_scope = vec![Vec::new(); self.recording.scopes.len()];
        let before = self.totals.spans;
        while self.totals.spans < before + size {
            self.begin_turns();
            if self.running.is_empty() {
                break;
            }
            let which = self.dice.random_range(0..self.running.len());
            self.end_a_span(which, &mut by_scope);
        }
        let mut resource_spans = field(FIRST, &self.recording.resource.encode_to_vec(), Vec::new());
        for (scope, spans) in self.recording.scopes.iter().zip(by_scope).filter(|(_, spans)| !spans.is_empty()) {
            let scope_spans = [field(FIRST, &scope.encode_to_vec(), Vec::new()), spans].concat();
            resource_spans = field(SECOND, &scope_spans, resource_spans);
        }
        let spans = self.totals.spans - before;
        (spans > 0).then(|| Batch { protobuf: field(FIRST, &resource_spans, Vec::new()), spans })
    }

    fn begin_turns(&mut self) {
        while self.running.len() < TURNS_AT_ONCE && self.turns_left > 0 {
            self.turns_left -= 1;
            self.totals.turns += 1;
            let mask = self.dice.random();
            self.running.push(Turn {
                mask,
                trace_id: self.one_trace.unwrap_or(mask),
                start: SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64,
                stretch: (self.dice.random_range(1.0..2.0), self.dice.random_range(0.0..0.2)),
                next_span: 0,
                lacks_root: self.dice.random_bool(self.faults.missing_root),
                has_unique_names: self.dice.random_bool(self.faults.unique_names),
            });
        }
    }

    fn end_a_span(&mut self, which: usize, by_scope: &mut [Vec<u8>]) {
        let turn = &mut self.running[which];
        let (scope, recorded) = &mut self.recording.spans[turn.next_span];
        let draft = &mut self.drafts[turn.next_span];
        if !(turn.lacks_root && recorded.parent_span_id.is_empty()) {
            turn.fill(draft, recorded);
            by_scope[*scope].push(SECOND);
            draft.encode_length_delimited(&mut by_scope[*scope]).unwrap();
            self.totals.spans += 1;
            self.totals.tool_calls += u64::from(recorded.name.starts_with("execute_tool"));
            if recorded.name.starts_with("chat")
                && let Some(Value::IntValue(tokens)) = value(&mut recorded.attributes, "gen_ai.usage.input_tokens")
            {
                self.totals.input_tokens += *tokens as u64;
            }
        }
        turn.next_span += 1;
        if turn.next_span == self.drafts.len() {
            self.running.swap_remove(which);
        }
    }
}

impl Turn {
    fn fill(&self, draft: &mut Span, recorded: &mut Span) {
        let id = self.mask.to_be_bytes();
        draft.trace_id.copy_from_slice(&self.trace_id.to_be_bytes());
        for (fresh, old) in
            [(&mut draft.span_id, &recorded.span_id), (&mut draft.parent_span_id, &recorded.parent_span_id)]
        {
            fresh.iter_mut().zip(old).zip(id).for_each(|((fresh, old), mask)| *fresh = old ^ mask);
        }
        // Stretching keeps the order of events, and so the meaning of the recording.
        for (fresh, old) in times(draft).zip(times(recorded)) {
            let old = *old as f64;
            *fresh = self.start + (old * (self.stretch.0 + self.stretch.1 * old / 1e9)) as u64;
        }
        for (key, is_unique) in [("gen_ai.response.id", true), ("gen_ai.tool.name", self.has_unique_names)] {
            if let Some(Value::StringValue(fresh)) = value(&mut draft.attributes, key)
                && let Some(Value::StringValue(old)) = value(&mut recorded.attributes, key)
            {
                fresh.clone_from(old);
                // Letters, because the exporter would recognise digits or hexadecimal as an id and remove them.
                fresh.extend(id[..8].iter().filter(|_| is_unique).map(|byte| char::from(b'g' + byte % 20)));
            }
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.turns += other.turns;
        self.spans += other.spans;
        self.tool_calls += other.tool_calls;
        self.input_tokens += other.input_tokens;
    }
}

fn field(tag: u8, content: &[u8], mut message: Vec<u8>) -> Vec<u8> {
    message.push(tag);
    prost::encode_length_delimiter(content.len(), &mut message).unwrap();
    message.extend_from_slice(content);
    message
}
