//! One recorded turn of a real framework, as the pattern for many.

use std::fs;

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value::Value},
    resource::v1::Resource,
    trace::v1::Span,
};
use prost::Message;

const LEAN: &[&str] = &["otel-langgraph-stream", "otel-openai-agents", "otel-openai-handrolled-retry"];
const PROMPTS: &[&str] = &[
    "pydantic-ai-stream",
    "openinference-langgraph-stream",
    "pydantic-ai-stream-errors",
    "openllmetry-langgraph-stream",
];
const LARGE_SPAN_BYTES: usize = 100_000;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Shape {
    #[strum(to_string = "lean")]
    Lean,
    #[strum(to_string = "prompts")]
    Prompts,
    #[strum(to_string = "100 KB")]
    Large,
}

pub struct Recording {
    pub resource: Resource,
    pub scopes: Vec<InstrumentationScope>,
    /// With the index of its scope, in the order of ending, and timed from the turn's start.
    pub spans: Vec<(usize, Span)>,
}

impl Recording {
    /// Numbers go round the recordings of that shape.
    pub fn of(shape: Shape, number: usize) -> Self {
        let names = if shape == Shape::Lean { LEAN } else { PROMPTS };
        let mut recording = Self::read(names[number % names.len()]);
        if shape == Shape::Large {
            for (_, span) in &mut recording.spans {
                let prompt = "Answer briefly. ".repeat(LARGE_SPAN_BYTES.saturating_sub(span.encoded_len()) / 16);
                let value = Some(AnyValue { value: Some(Value::StringValue(prompt)) });
                span.attributes.push(KeyValue {
                    key: "llm.prompt_template.template".into(),
                    value,
                    ..KeyValue::default()
                });
            }
        }
        recording
    }

    pub fn read(name: &str) -> Self {
        let bytes = fs::read(format!("{}/tests/data/recordings/{name}/000.pb", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let [recorded] = ExportTraceServiceRequest::decode(&bytes[..]).unwrap().resource_spans.try_into().unwrap();
        let (mut scopes, mut spans) = (Vec::new(), Vec::new());
        for group in recorded.scope_spans {
            spans.extend(group.spans.into_iter().map(|span| (scopes.len(), span)));
            scopes.push(group.scope.unwrap_or_default());
        }
        let start = spans.iter().map(|(_, span)| span.start_time_unix_nano).min().unwrap();
        spans.iter_mut().flat_map(|(_, span)| times(span)).for_each(|time| *time = time.saturating_sub(start));
        spans.sort_by_key(|(_, span)| span.end_time_unix_nano);
        Self { resource: recorded.resource.unwrap(), scopes, spans }
    }

    pub fn rename_service(&mut self, name: String) {
        *value(&mut self.resource.attributes, "service.name").unwrap() = Value::StringValue(name);
    }
}

pub fn times(span: &mut Span) -> impl Iterator<Item = &mut u64> {
    let events = span.events.iter_mut().map(|event| &mut event.time_unix_nano);
    [&mut span.start_time_unix_nano, &mut span.end_time_unix_nano].into_iter().chain(events)
}

pub fn value<'a>(attributes: &'a mut [KeyValue], key: &str) -> Option<&'a mut Value> {
    attributes.iter_mut().find(|attribute| attribute.key == key)?.value.as_mut()?.value.as_mut()
}
