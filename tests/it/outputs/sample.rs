//! Builds analysed turns, a step at a time.

use agent_latency_exporter::{
    id::{SpanId, TraceId},
    turn::{Cost, Nanos, Phase, Segment, Split, Step, StepType, Tokens, Turn},
};

/// 2026-03-17 14:00:00 UTC.
pub const START_MS: u64 = 1_773_756_000_000;

/// Scattered, as real ids are.
pub fn trace_id(number: u64) -> TraceId {
    TraceId(u128::from(number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_be_bytes())
}

pub struct Script(pub Turn);

impl Script {
    pub fn new(number: u64) -> Self {
        Self(Turn {
            trace_id: trace_id(number),
            root: SpanId(number + 1),
            service: "shop".into(),
            agent: "helper".into(),
            weight: 1.0,
            start_unix_nanos: START_MS * 1_000_000,
            ..Turn::default()
        })
    }

    pub fn call(mut self, name: &str, prefill_ms: u64, decode_ms: u64) -> Self {
        let [prefill, decode] = [prefill_ms, decode_ms].map(Nanos::from_millis);
        let step = self.step(name, StepType::LlmCall, &[(Phase::Prefill, prefill), (Phase::Decode, decode)]);
        step.model = "model-a".into();
        step.split = Some(Split { prefill, decode, thinking: None });
        step.tokens = Tokens { input: Some(1000), output: Some(100), ..Tokens::default() };
        step.cost = Some(Cost { input: 0.001, output: 0.002 });
        self
    }

    pub fn tool(mut self, name: &str, millis: u64) -> Self {
        self.step(name, StepType::ToolCall, &[(Phase::ToolExecution, Nanos::from_millis(millis))]);
        self
    }

    pub fn gap(mut self, millis: u64) -> Self {
        let (start, duration) = (self.0.duration, Nanos::from_millis(millis));
        let (phase, step_type) = (Phase::InputAssembly, StepType::Unaccounted);
        self.0.path.push(Segment { start, duration, phase, step_type, step: None, within: "handle".into() });
        self.0.duration += duration;
        self
    }

    /// Changes the last step.
    pub fn with(mut self, change: impl FnOnce(&mut Step)) -> Self {
        change(self.0.steps.last_mut().unwrap());
        self
    }

    /// A model call and a tool, again and again.
    pub fn rounds(self, rounds: u64) -> Self {
        (0..rounds).fold(self, |script, round| script.gap(2).call("plan", 100, 200 + round % 50).tool("search", 150))
    }

    fn step(&mut self, name: &str, step_type: StepType, parts: &[(Phase, Nanos)]) -> &mut Step {
        let turn = &mut self.0;
        let (start, index) = (turn.duration, turn.steps.len() as u32);
        for &(phase, duration) in parts {
            let start = turn.duration;
            turn.path.push(Segment { start, duration, phase, step_type, step: Some(index), within: "".into() });
            turn.duration += duration;
        }
        let duration = turn.duration - start;
        turn.steps.push_mut(Step {
            span_id: SpanId(0x100 + u64::from(index)),
            step_type,
            name: name.into(),
            phase: parts[0].0,
            start,
            duration,
            critical_path: duration,
            saving: duration,
            ..Step::default()
        })
    }
}
