//! Writes the spans of one trace against a simulated clock.

use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value::Value},
    resource::v1::Resource,
    trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span::SpanKind, status::StatusCode},
};

/// Sampled, and known to have no remote parent.
const FLAGS: u32 = 0x101;

pub(super) struct Trace {
    id: [u8; 16],
    /// Nanoseconds since the turn began.
    pub now: u64,
    open: Vec<Span>,
    ended: Vec<Span>,
}

impl Trace {
    pub fn new(id: [u8; 16]) -> Self {
        Self { id, now: 0, open: Vec::new(), ended: Vec::new() }
    }

    pub fn wait(&mut self, millis: f64) {
        self.now += (millis * 1e6) as u64;
    }

    /// Starts a span inside the current one.
    pub fn begin(&mut self, name: impl Into<String>, kind: SpanKind) -> &mut Self {
        let number = (self.open.len() + self.ended.len() + 1) as u64;
        self.open.push(Span {
            trace_id: self.id.into(),
            span_id: number.to_be_bytes().into(),
            parent_span_id: self.open.last().map(|parent| parent.span_id.clone()).unwrap_or_default(),
            flags: FLAGS,
            name: name.into(),
            kind: kind.into(),
            start_time_unix_nano: self.now,
            ..Span::default()
        });
        self
    }

    /// Starts a span that is named as the GenAI conventions ask.
    pub fn operation(&mut self, operation: &str, subject: &str, kind: SpanKind) -> &mut Self {
        self.begin(format!("{operation} {subject}"), kind).text("gen_ai.operation.name", operation)
    }

    pub fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.set(key, Value::StringValue(value.into()))
    }

    pub fn count(&mut self, key: &str, value: f64) -> &mut Self {
        self.set(key, Value::IntValue(value as i64))
    }

    pub fn number(&mut self, key: &str, value: f64) -> &mut Self {
        self.set(key, Value::DoubleValue(value))
    }

    pub fn fail(&mut self, error_type: &str) -> &mut Self {
        self.current().status = Some(Status { code: StatusCode::Error.into(), message: String::new() });
        self.text("error.type", error_type)
    }

    /// Ends the current span after this much more time.
    pub fn end(&mut self, millis: f64) {
        self.wait(millis);
        self.current().end_time_unix_nano = self.now;
        self.ended.extend(self.open.pop());
    }

    /// The spans in the order in which an SDK exports them, dated so that the last ends at the given time.
    pub fn finish(mut self, resource: &[(&str, &str)], end_unix_nanos: u64) -> ResourceSpans {
        let start = end_unix_nanos.saturating_sub(self.now);
        for span in &mut self.ended {
            span.start_time_unix_nano += start;
            span.end_time_unix_nano += start;
        }
        self.ended.sort_by_key(|span| span.end_time_unix_nano);
        let attributes = resource.iter().map(|&(key, text)| attribute(key, Value::StringValue(text.into()))).collect();
        let scope = InstrumentationScope { name: "agent-latency-exporter.demo".into(), ..Default::default() };
        ResourceSpans {
            resource: Some(Resource { attributes, ..Resource::default() }),
            scope_spans: vec![ScopeSpans { scope: Some(scope), spans: self.ended, ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        }
    }

    fn set(&mut self, key: &str, value: Value) -> &mut Self {
        self.current().attributes.push(attribute(key, value));
        self
    }

    fn current(&mut self) -> &mut Span {
        self.open.last_mut().expect("the script begins a span before it describes or ends one")
    }
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}
