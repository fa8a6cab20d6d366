//! Traffic that no recording has: web requests, and turns of any size.

use std::time::SystemTime;

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{AnyValue, KeyValue, any_value::Value},
    resource::v1::Resource,
    trace::v1::{ResourceSpans, ScopeSpans, Span, span::SpanKind},
};
use prost::Message;
use rand::{RngExt, rngs::SmallRng};

use crate::common::load::{Batch, Totals};

const MILLISECOND: u64 = 1_000_000;
const ROOT: u64 = 1;
const INPUT_TOKENS: u64 = 100;

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

fn text(key: &str, text: &str) -> KeyValue {
    attribute(key, Value::StringValue(text.into()))
}

fn span(
    trace: u128,
    (id, parent): (u64, u64),
    name: &str,
    (start, end): (u64, u64),
    attributes: Vec<KeyValue>,
) -> Span {
    Span {
        trace_id: trace.to_be_bytes().into(),
        span_id: id.to_be_bytes().into(),
        parent_span_id: if parent == 0 { Vec::new() } else { parent.to_be_bytes().into() },
        name: name.into(),
        start_time_unix_nano: start,
        end_time_unix_nano: end,
        attributes,
        ..Span::default()
    }
}

fn batch(service: &str, spans: Vec<Span>) -> Batch {
    let count = spans.len() as u64;
    let resource = Some(Resource { attributes: vec![text("service.name", service)], ..Resource::default() });
    let scope_spans = vec![ScopeSpans { spans, ..ScopeSpans::default() }];
    let resource_spans = vec![ResourceSpans { resource, scope_spans, ..ResourceSpans::default() }];
    Batch { protobuf: ExportTraceServiceRequest { resource_spans }.encode_to_vec(), spans: count }
}

/// Server spans with a query each. One in ten has lost its server span, so that its query waits in vain.
pub fn web_requests(count: u64, dice: &mut SmallRng) -> Batch {
    let (end, mut spans) = (now(), Vec::new());
    for _ in 0..count {
        let (trace, times) = (dice.random(), (end - 20 * MILLISECOND, end));
        spans.push(span(trace, (2, ROOT), "SELECT", times, vec![text("db.system.name", "postgresql")]));
        let server = span(trace, (ROOT, 3), "GET /items", times, vec![text("http.request.method", "GET")]);
        spans.extend(dice.random_bool(0.9).then_some(Span { kind: SpanKind::Server.into(), flags: 0x300, ..server }));
    }
    batch("site", spans)
}

/// Model calls and tools of a tenth of a millisecond each, one after another.
pub struct LargeTurn {
    trace: u128,
    start: u64,
    pub totals: Totals,
}

impl LargeTurn {
    pub fn new(trace: u128) -> Self {
        Self { trace, start: now(), totals: Totals::default() }
    }

    fn time_of(&self, step: u64) -> u64 {
        self.start + step * MILLISECOND / 10
    }

    /// Takes an even number.
    pub fn steps(&mut self, count: u64) -> Batch {
        let call = vec![
            text("gen_ai.operation.name", "chat"),
            text("gen_ai.request.model", "model-a"),
            attribute("gen_ai.usage.input_tokens", Value::IntValue(INPUT_TOKENS as i64)),
        ];
        let tool = vec![text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.name", "search")];
        let step = |number: u64| {
            let (times, attributes) =
                ((self.time_of(number), self.time_of(number + 1)), [&call, &tool][number as usize % 2]);
            span(self.trace, (ROOT + 1 + number, ROOT), "step", times, attributes.clone())
        };
        let steps = batch("large", (self.totals.spans..self.totals.spans + count).map(step).collect());
        self.totals += Totals { turns: 0, spans: count, tool_calls: count / 2, input_tokens: count / 2 * INPUT_TOKENS };
        steps
    }

    pub fn root(&mut self) -> Batch {
        let (times, agent) =
            ((self.start, self.time_of(self.totals.spans)), text("gen_ai.operation.name", "invoke_agent"));
        self.totals += Totals { turns: 1, spans: 1, ..Totals::default() };
        batch("large", vec![span(self.trace, (ROOT, 0), "crawler", times, vec![agent])])
    }
}
