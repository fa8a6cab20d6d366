//! Requests built with prost, which is the oracle, and a visitor that keeps what it is given.

mod arbitrary;
mod json;
mod mutation;
mod walk;

pub use opentelemetry_proto::tonic::{
    common::v1::{self as common, any_value::Value as Any},
    resource::v1::Resource as ProtoResource,
    trace::v1::{self as proto, TracesData as Request},
};
pub use prost::Message;

pub use self::{
    arbitrary::{Spelling, request as any_request, to_json},
    mutation::{mutants, sample},
};
use super::*;

pub const WANTED: [&str; 4] = ["service.name", "model", "tokens", "gen_ai.usage.input_tokens"];

pub fn keys() -> Keys {
    let mut keys = Keys::default();
    WANTED.iter().for_each(|key| _ = keys.insert(key));
    keys
}

pub fn attribute(key: &str, value: Any) -> common::KeyValue {
    common::KeyValue { key: key.into(), value: Some(common::AnyValue { value: Some(value) }), key_strindex: 0 }
}

pub fn text(key: &str, text: &str) -> common::KeyValue {
    attribute(key, Any::StringValue(text.into()))
}

pub fn span(id: u64) -> proto::Span {
    proto::Span {
        trace_id: vec![0xab; 16],
        span_id: id.to_be_bytes().into(),
        name: format!("step {id}"),
        start_time_unix_nano: 1_700_000_000_000_000_001,
        end_time_unix_nano: 1_700_000_001_000_000_001,
        attributes: vec![text("model", "small"), text("prompt", "say \"hi\"\n"), attribute("tokens", Any::IntValue(7))],
        ..Default::default()
    }
}

pub fn request(service: &str, spans: impl IntoIterator<Item = proto::Span>) -> Request {
    let scope = common::InstrumentationScope { name: "library".into(), ..Default::default() };
    let spans = proto::ScopeSpans { scope: Some(scope), spans: spans.into_iter().collect(), schema_url: "b".into() };
    let resource = ProtoResource { attributes: vec![text("service.name", service)], ..Default::default() };
    let scopes = proto::ResourceSpans { resource: Some(resource), scope_spans: vec![spans], schema_url: "a".into() };
    Request { resource_spans: vec![scopes] }
}

/// All that a visitor can learn of a span, with values written out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    pub resource: Vec<(&'static str, String)>,
    pub scope: String,
    pub ids: ([u8; 16], u64, u64),
    pub parent_is_remote: Option<bool>,
    pub name: String,
    pub kind: Kind,
    pub times: (u64, u64),
    pub status: (bool, String),
    pub trace_state: String,
    pub attributes: Vec<(&'static str, String)>,
    /// Name, time and `exception.type`.
    pub events: Vec<(String, u64, Option<String>)>,
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn show(value: Value) -> String {
    match value {
        Value::Text(text) => lossy(text),
        Value::List(list) => format!("{:?}", list.iter().map(show).collect::<Vec<_>>()),
        other => format!("{other:?}"),
    }
}

fn show_all(attributes: &[Attribute]) -> Vec<(&'static str, String)> {
    let mut shown: Vec<_> = attributes.iter().map(|each| (WANTED[usize::from(each.key.0)], show(each.value))).collect();
    shown.sort();
    shown
}

impl Visitor for Vec<Seen> {
    fn resource(&mut self, _: &Resource) {}

    fn scope(&mut self, _: &Scope) {}

    fn span(&mut self, span: &Span) {
        let event = |it: &Event| (lossy(it.name), it.time_unix_nanos, it.attribute(b"exception.type").map(show));
        self.push(Seen {
            resource: show_all(span.resource.attributes),
            scope: lossy(span.scope.name),
            ids: (span.trace_id.0, span.id.0, span.parent.0),
            parent_is_remote: span.parent_is_remote,
            name: lossy(span.name),
            kind: span.kind,
            times: (span.start_unix_nanos, span.end_unix_nanos),
            status: (span.failed, lossy(span.status_message)),
            trace_state: lossy(span.trace_state),
            attributes: show_all(span.attributes),
            events: span.events.iter().map(event).collect(),
        });
    }
}

pub fn see(protobuf: &[u8]) -> (Vec<Seen>, Decoded) {
    let mut seen = Vec::new();
    let decoded = decode(protobuf, &keys(), &mut seen).unwrap();
    assert_eq!(decoded.spans, seen.len() as u64);
    (seen, decoded)
}
