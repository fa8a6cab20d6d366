//! An analysed turn: what every output reads.

use std::{
    iter::Sum,
    ops::{Add, AddAssign, Sub},
    time::Duration,
};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumString, IntoStaticStr, VariantArray};

use crate::id::{SpanId, TraceId};

/// Other people's text: valid UTF-8 of at most 255 source bytes, otherwise unchecked. Empty means not reported.
pub type Text = CompactString;

/// In nanoseconds.
pub const SECOND: u64 = 1_000_000_000;

/// A duration, or an offset from the start of a turn or from the Unix epoch. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Nanos(pub u64);

impl Nanos {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u64::MAX);

    pub const fn from_seconds(seconds: u64) -> Self {
        Self(seconds * SECOND)
    }

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis * 1_000_000)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn millis(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

impl Add for Nanos {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Nanos {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

/// Declares an enum whose variants have one public snake_case name, in labels, JSON and settings alike.
macro_rules! named {
    ($(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(EnumCount, EnumString, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($variants)* }

        impl $name {
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}

named! {
    /// What a stretch of a turn was spent on.
    #[derive(Default)]
    pub enum Phase {
        InputAssembly,
        Retrieval,
        Prefill,
        RePrefill,
        Decode,
        Inference,
        ToolDispatch,
        ToolExecution,
        Retry,
        HumanWait,
        #[default]
        Other,
    }
}

named! {
    /// What ran. Only a [`Segment`] is ever `Unaccounted`.
    #[derive(Default)]
    pub enum StepType {
        LlmCall,
        ToolCall,
        Retrieval,
        #[default]
        Logic,
        Unaccounted,
    }
}

named! {
    #[derive(Default)]
    pub enum StepStatus {
        #[default]
        Ok,
        Error,
        Timeout,
        RateLimited,
    }
}

named! {
    #[derive(Default)]
    pub enum TurnStatus {
        #[default]
        Ok,
        Error,
        /// It waited for a person.
        Paused,
        /// Spans are missing: steps, tokens and cost count, but there is no wall clock or path.
        Incomplete,
    }
}

named! {
    /// Whether a set of steps counts as a turn.
    #[derive(Default)]
    pub enum Standing {
        #[default]
        Turn,
        /// Steps that arrived after their turn was counted. They count as steps only.
        Late,
        /// A step outside any turn, with whatever it contains. It counts as a step only.
        Standalone,
    }
}

named! {
    /// Something that a turn's instrumentation does not tell.
    pub enum Gap {
        /// A model call has no believable first-token time.
        NoFirstToken,
        /// A model call asked for tools, and no tool span followed.
        ToolsWithoutSpans,
        /// Several instrumentations reported one call.
        TracedTwice,
        /// A successful model call has no token counts.
        NoUsage,
        /// Tokens have neither a cost nor a configured price.
        NoPrice,
        /// Over a fifth of the wall clock is unaccounted.
        Unaccounted,
    }
}

named! {
    pub enum Direction {
        Input,
        Output,
    }
}

/// One request to an agent, or, by its [`Standing`], steps that belong to no countable turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub trace_id: TraceId,
    /// The root span, or the first span where there is no root. Tells apart the turns of one trace.
    pub root: SpanId,
    pub standing: Standing,
    pub status: TurnStatus,
    pub service: Text,
    pub agent: Text,
    pub environment: Text,
    pub version: Text,
    pub conversation: Text,
    /// The configured extra labels as names and values: all of them, in their configured order.
    pub labels: Vec<(Text, Text)>,
    /// How many turns this one stands for behind a sampler: finite and at least 1.
    pub weight: f64,
    pub start_unix_nanos: u64,
    /// The wall clock of a complete turn; otherwise only the extent of the spans that arrived.
    pub duration: Nanos,
    /// Time of the outermost steps that is off the critical path.
    pub slack: Nanos,
    /// How long work went on after the turn's end.
    pub background: Nanos,
    /// Every step by start time. A step comes after the step that contains it.
    pub steps: Vec<Step>,
    /// The critical path in order. It tiles `0..duration` in a complete turn and is empty otherwise.
    pub path: Vec<Segment>,
    /// A model call asked for tools that have no spans.
    pub tools_without_spans: bool,
}

/// A stretch of the critical path with one phase and one step type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub start: Nanos,
    pub duration: Nanos,
    pub phase: Phase,
    pub step_type: StepType,
    /// The innermost step at this time, as an index into [`Turn::steps`]. Unaccounted time has one only inside a tool.
    pub step: Option<u32>,
    /// For unaccounted time, the name of the span that it sits in.
    pub within: Text,
}

/// A model call, tool call, retrieval or piece of logic, after repairs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub span_id: SpanId,
    /// The step that contains this one, as an index into [`Turn::steps`].
    pub parent: Option<u32>,
    pub step_type: StepType,
    /// The `step` label: the tool's name, or the nearest name that the user gave, without ids and counters.
    pub name: Text,
    /// The step's phase. A successful model call has `Prefill` or `RePrefill`, split or not, unless one was declared.
    pub phase: Phase,
    pub status: StepStatus,
    /// The type of the error, never its message, which can quote a prompt.
    pub error_type: Text,
    /// From the turn's start.
    pub start: Nanos,
    /// Without `human_wait`: the step ends at `start + duration + human_wait`.
    pub duration: Nanos,
    /// Time inside the step spent waiting for a person.
    pub human_wait: Nanos,
    /// Time on the critical path, that of the steps inside it included.
    pub critical_path: Nanos,
    /// How much sooner the turn would end if this step took no time.
    pub saving: Nanos,
    /// How much more it would save if the calls with its name that run beside it took no time either.
    pub shared_saving: Nanos,
    /// A tool call that overlaps another.
    pub parallel: bool,
    /// Repeated attempts that this step stands for: 1 if it repeats another step, plus those inside its span.
    pub retries: u32,
    /// The first attempt, as an index into [`Turn::steps`].
    pub retry_of: Option<u32>,
    /// How many more spans reported this same call.
    pub copies: u32,
    /// It was counted as a standalone step before the rest of its turn arrived.
    #[serde(skip)]
    pub counted: bool,
    pub model: Text,
    pub provider: Text,
    pub tokens: Tokens,
    pub cost: Option<Cost>,
    /// Failed attempts and back-off at the start of a model call's span.
    pub retry_time: Nanos,
    /// Present where a model call has a believable first-token time.
    pub split: Option<Split>,
    /// Time queued in the inference server, which is part of prefill.
    pub queue: Option<Nanos>,
    /// HTTP status of the service that the step called.
    pub status_code: Option<u16>,
    /// The step's time limit.
    pub timeout: Option<Nanos>,
    /// Latency of the service that the step called, as the application measured it.
    pub external_latency: Option<Nanos>,
    /// The start of the input and of the output, only where the settings ask for them.
    pub summary: Option<Box<Summary>>,
}

/// `None` is not reported, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Includes `cached` and `cache_write`.
    pub input: Option<u32>,
    pub cached: Option<u32>,
    pub cache_write: Option<u32>,
    /// Includes `reasoning`.
    pub output: Option<u32>,
    pub reasoning: Option<u32>,
}

/// US dollars, finite and not negative. What cannot be divided is all `input`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
}

/// `retry_time + prefill + decode` is the call's duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    pub prefill: Nanos,
    pub decode: Nanos,
    /// The estimated part of `decode` spent on reasoning tokens.
    pub thinking: Option<Nanos>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub input: Text,
    pub output: Text,
}

/// Tokens and cost of one direction of a step, under the phase that they belong to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charge {
    pub direction: Direction,
    pub phase: Phase,
    pub tokens: Option<u32>,
    pub usd: Option<f64>,
}

impl Turn {
    /// Whether it has a wall clock and a critical path.
    pub fn is_complete(&self) -> bool {
        self.standing == Standing::Turn && self.status != TurnStatus::Incomplete
    }

    pub fn unaccounted(&self) -> Nanos {
        self.path.iter().filter(|part| part.step_type == StepType::Unaccounted).map(|part| part.duration).sum()
    }

    /// Critical-path time, indexed by `Phase as usize`.
    pub fn phase_times(&self) -> [Nanos; Phase::COUNT] {
        let mut times = [Nanos::ZERO; Phase::COUNT];
        for part in &self.path {
            times[part.phase as usize] += part.duration;
        }
        times
    }

    /// The whole cost, unless some of it is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        if self.steps.iter().any(|step| step.is_unpriced() || (step.lacks_usage() && step.cost.is_none())) {
            return None;
        }
        self.steps.iter().filter_map(|step| step.cost).map(Cost::total).reduce(Add::add)
    }

    pub fn has(&self, gap: Gap) -> bool {
        match gap {
            Gap::NoFirstToken => self.steps.iter().any(|step| step.is_answered_call() && step.split.is_none()),
            Gap::ToolsWithoutSpans => self.tools_without_spans,
            Gap::TracedTwice => self.steps.iter().any(|step| step.copies > 0),
            Gap::NoUsage => self.steps.iter().any(Step::lacks_usage),
            Gap::NoPrice => self.steps.iter().any(Step::is_unpriced),
            Gap::Unaccounted => self.unaccounted().0 > self.duration.0 / 5,
        }
    }
}

impl Step {
    /// What makes steps count as one in savings and rankings. A tool and a model call may have the same name.
    pub fn identity(&self) -> (StepType, &str) {
        (self.step_type, &self.name)
    }

    pub fn end(&self) -> Nanos {
        self.start + self.duration + self.human_wait
    }

    pub fn slack(&self) -> Nanos {
        self.duration - self.critical_path
    }

    /// The step's part of what making every call with its name instant would save.
    pub fn joint_saving(&self) -> Nanos {
        (self.saving + self.shared_saving).min(self.critical_path.max(self.saving))
    }

    /// A model call that succeeded.
    pub fn is_answered_call(&self) -> bool {
        self.step_type == StepType::LlmCall && self.status == StepStatus::Ok
    }

    pub fn lacks_usage(&self) -> bool {
        self.is_answered_call() && self.tokens.input.is_none() && self.tokens.output.is_none()
    }

    pub fn is_unpriced(&self) -> bool {
        self.cost.is_none() && (self.tokens.input > Some(0) || self.tokens.output > Some(0))
    }

    /// Whether the step is a model call that divides into prefill and decode, in cost if not in time.
    fn has_prefill(&self) -> bool {
        self.step_type == StepType::LlmCall && matches!(self.phase, Phase::Prefill | Phase::RePrefill)
    }

    /// The step's own time by phase, in order, on or off the path. The parts add up to `duration`.
    pub fn parts(&self) -> impl Iterator<Item = (Phase, Nanos)> + use<> {
        let retry = (self.retry_time > Nanos::ZERO).then_some((Phase::Retry, self.retry_time));
        let rest = self.duration - self.retry_time;
        let (first, second) = match (self.has_prefill(), self.split) {
            (true, Some(split)) => ((self.phase, split.prefill), Some((Phase::Decode, split.decode))),
            (true, None) => ((Phase::Inference, rest), None),
            (false, _) => ((self.phase, rest), None),
        };
        [retry, Some(first), second].into_iter().flatten()
    }

    /// The directions in which the step has tokens or cost.
    pub fn charges(&self) -> impl Iterator<Item = Charge> + use<> {
        let charge = |direction, phase, tokens: Option<u32>, usd: Option<f64>| {
            (tokens.is_some() || usd > Some(0.0)).then_some(Charge { direction, phase, tokens, usd })
        };
        let output_phase = if self.has_prefill() { Phase::Decode } else { self.phase };
        let input = charge(Direction::Input, self.phase, self.tokens.input, self.cost.map(|cost| cost.input));
        let output = charge(Direction::Output, output_phase, self.tokens.output, self.cost.map(|cost| cost.output));
        [input, output].into_iter().flatten()
    }
}

impl Cost {
    pub fn total(self) -> f64 {
        self.input + self.output
    }
}
