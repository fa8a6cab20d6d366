//! Builds spans in a line each. Times are milliseconds.

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value::Value},
    resource::v1::Resource,
    trace::v1::{
        ResourceSpans, ScopeSpans, Span, Status,
        span::{Event, SpanKind},
    },
};
use prost::Message;
use serde_json::Value as Json;

/// The Unix time of millisecond zero.
pub const EPOCH: u64 = 1_700_000_000_000_000_000;

#[derive(Clone, Debug)]
pub struct Built {
    pub span: Span,
    scope: &'static str,
    resource: Vec<KeyValue>,
}

/// `parent` 0 is none.
pub fn span(id: u64, parent: u64, name: &str, start: u64, end: u64) -> Built {
    let span = Span {
        trace_id: 1_u128.to_be_bytes().into(),
        span_id: id.to_be_bytes().into(),
        parent_span_id: if parent == 0 { Vec::new() } else { parent.to_be_bytes().into() },
        name: name.into(),
        start_time_unix_nano: EPOCH + start * 1_000_000,
        end_time_unix_nano: EPOCH + end * 1_000_000,
        ..Span::default()
    };
    Built { span, scope: "app", resource: vec![pair("service.name", "shop".into())] }
}

/// A span of one second, under span 1.
pub fn bare(name: &str) -> Built {
    span(2, 1, name, 0, 1000)
}

pub fn agent(id: u64, parent: u64, name: &str, start: u64, end: u64) -> Built {
    span(id, parent, &format!("invoke_agent {name}"), start, end)
        .operation("invoke_agent")
        .with("gen_ai.agent.name", name)
}

pub fn chat(id: u64, parent: u64, start: u64, end: u64) -> Built {
    let call = span(id, parent, "chat model-a", start, end).operation("chat").with("gen_ai.request.model", "model-a");
    call.tokens(1000, 100)
}

pub fn tool(id: u64, parent: u64, name: &str, start: u64, end: u64) -> Built {
    span(id, parent, &format!("execute_tool {name}"), start, end)
        .operation("execute_tool")
        .with("gen_ai.tool.name", name)
}

/// An agent's span with the id `root`, and after it a model call, a tool and a model call that fill its time. They are
/// in the order in which they end.
pub fn whole_turn(root: u64, parent: u64, start: u64, end: u64) -> Vec<Built> {
    let third = (end - start) / 3;
    vec![
        chat(root + 1, root, start, start + third),
        tool(root + 2, root, "search", start + third, end - third),
        chat(root + 3, root, end - third, end),
        agent(root, parent, "helper", start, end),
    ]
}

/// A request with a query, and no agent work.
pub fn web_request(trace: u128, start: u64) -> [Built; 2] {
    let spans =
        [span(2, 1, "SELECT", start, start + 10), span(1, 99, "GET /items", start, start + 30).served_by("site")];
    spans.map(|span| span.resource("service.name", "site").trace(trace))
}

pub fn in_trace(trace: u128, service: &str, spans: impl IntoIterator<Item = Built>) -> Vec<Built> {
    spans.into_iter().map(|span| span.trace(trace).resource("service.name", service)).collect()
}

fn pair(key: &str, value: Json) -> KeyValue {
    let value = match value {
        Json::String(text) => Value::StringValue(text),
        Json::Bool(flag) => Value::BoolValue(flag),
        number => {
            number.as_i64().map_or_else(|| Value::DoubleValue(number.as_f64().unwrap_or(f64::NAN)), Value::IntValue)
        }
    };
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

impl Built {
    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.span.attributes.retain(|attribute| attribute.key != key);
        self.span.attributes.push(pair(key, value.into()));
        self
    }

    pub fn end(&self) -> u64 {
        (self.span.end_time_unix_nano - EPOCH) / 1_000_000
    }

    pub fn operation(self, name: &str) -> Self {
        self.with("gen_ai.operation.name", name)
    }

    pub fn tokens(self, input: i64, output: i64) -> Self {
        self.with("gen_ai.usage.input_tokens", input).with("gen_ai.usage.output_tokens", output)
    }

    pub fn first_token(self, millis: u32) -> Self {
        self.with("gen_ai.response.time_to_first_chunk", f64::from(millis) / 1e3)
    }

    pub fn event(mut self, name: &str, time: u64) -> Self {
        self.span.events.push(Event {
            name: name.into(),
            time_unix_nano: EPOCH + time * 1_000_000,
            ..Event::default()
        });
        self
    }

    pub fn failed(mut self, message: &str) -> Self {
        self.span.status = Some(Status { code: 2, message: message.into() });
        self
    }

    pub fn kind(mut self, kind: SpanKind) -> Self {
        self.span.kind = kind.into();
        self
    }

    /// A server span, in another service, whose parent is in the caller.
    pub fn served_by(mut self, service: &str) -> Self {
        self.span.flags = 0x300;
        self.kind(SpanKind::Server).resource("service.name", service)
    }

    pub fn resource(mut self, key: &str, value: &str) -> Self {
        self.resource.retain(|attribute| attribute.key != key);
        self.resource.push(pair(key, value.into()));
        self
    }

    pub fn scope(self, scope: &'static str) -> Self {
        Self { scope, ..self }
    }

    pub fn trace(mut self, id: u128) -> Self {
        self.span.trace_id = id.to_be_bytes().into();
        self
    }
}

pub fn request(spans: &[Built]) -> Vec<u8> {
    let resource_spans = |built: &Built| ResourceSpans {
        resource: Some(Resource { attributes: built.resource.clone(), ..Resource::default() }),
        scope_spans: vec![ScopeSpans {
            scope: Some(InstrumentationScope { name: built.scope.into(), ..InstrumentationScope::default() }),
            spans: vec![built.span.clone()],
            ..ScopeSpans::default()
        }],
        ..ResourceSpans::default()
    };
    ExportTraceServiceRequest { resource_spans: spans.iter().map(resource_spans).collect() }.encode_to_vec()
}
