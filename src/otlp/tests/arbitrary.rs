//! Random requests, and their JSON in each spelling.

use base64::{Engine, engine::general_purpose::STANDARD};
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value as Json, json};

use super::{Any, ProtoResource, Request, WANTED, common, proto};

fn words() -> impl Strategy<Value = String> {
    // The long ones need two bytes for their length.
    prop_oneof![4 => vec(any::<char>(), 0..6), 1 => vec(any::<char>(), 60..90)].prop_map(String::from_iter)
}

fn pairs(value: impl Strategy<Value = common::AnyValue>) -> impl Strategy<Value = Vec<common::KeyValue>> {
    let key = select([&WANTED[..], &["", "prompt", "exception.type", "gen_ai.usage.input_tokenz"]].concat());
    let pair = |(key, value): (&str, _)| common::KeyValue { key: key.into(), value, key_strindex: 0 };
    vec((key, option::weighted(0.9, value)).prop_map(pair), 0..5)
}

fn attributes() -> BoxedStrategy<Vec<common::KeyValue>> {
    let leaf = prop_oneof![
        words().prop_map(Any::StringValue),
        any::<bool>().prop_map(Any::BoolValue),
        any::<i64>().prop_map(Any::IntValue),
        any::<f64>().prop_map(Any::DoubleValue),
        vec(any::<u8>(), 0..5).prop_map(Any::BytesValue),
    ];
    pairs(option::weighted(0.9, leaf).prop_map(|value| common::AnyValue { value }).prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(|values| Any::ArrayValue(common::ArrayValue { values })),
            pairs(inner).prop_map(|values| Any::KvlistValue(common::KeyValueList { values })),
        ]
        .prop_map(|value| common::AnyValue { value: Some(value) })
    }))
    .boxed()
}

fn span() -> impl Strategy<Value = proto::Span> {
    let id = |length| vec(1..=u8::MAX, length);
    let event = (any::<u64>(), words(), attributes(), any::<u32>()).prop_map(
        |(time_unix_nano, name, attributes, dropped_attributes_count)| proto::span::Event {
            time_unix_nano,
            name,
            attributes,
            dropped_attributes_count,
        },
    );
    let link = (id(16), id(8), words(), attributes(), any::<[u32; 2]>()).prop_map(
        |(trace_id, span_id, trace_state, attributes, [dropped_attributes_count, flags])| proto::span::Link {
            trace_id,
            span_id,
            trace_state,
            attributes,
            dropped_attributes_count,
            flags,
        },
    );
    let status = option::of((words(), 0..3).prop_map(|(message, code)| proto::Status { message, code }));
    let ids = (id(16), id(8), option::of(id(8)));
    (
        ids,
        words(),
        words(),
        0..6,
        any::<([u64; 2], [u32; 4])>(),
        attributes(),
        vec(event, 0..3),
        vec(link, 0..2),
        status,
    )
        .prop_map(|(ids, trace_state, name, kind, (times, counts), attributes, events, links, status)| {
            proto::Span {
                trace_id: ids.0,
                span_id: ids.1,
                parent_span_id: ids.2.unwrap_or_default(),
                trace_state,
                name,
                kind,
                start_time_unix_nano: times[0],
                end_time_unix_nano: times[1],
                flags: counts[0],
                dropped_attributes_count: counts[1],
                dropped_events_count: counts[2],
                dropped_links_count: counts[3],
                attributes,
                events,
                links,
                status,
            }
        })
}

pub fn request() -> impl Strategy<Value = Request> {
    let scope = (words(), words(), attributes(), any::<u32>()).prop_map(
        |(name, version, attributes, dropped_attributes_count)| common::InstrumentationScope {
            name,
            version,
            attributes,
            dropped_attributes_count,
        },
    );
    let entity = (words(), words(), vec(words(), 0..2), vec(words(), 0..2)).prop_map(
        |(schema_url, r#type, id_keys, description_keys)| common::EntityRef {
            schema_url,
            r#type,
            id_keys,
            description_keys,
        },
    );
    let resource = (attributes(), any::<u32>(), vec(entity, 0..2)).prop_map(
        |(attributes, dropped_attributes_count, entity_refs)| ProtoResource {
            attributes,
            dropped_attributes_count,
            entity_refs,
        },
    );
    let spans = (option::of(scope), vec(span(), 0..4), words())
        .prop_map(|(scope, spans, schema_url)| proto::ScopeSpans { scope, spans, schema_url });
    let scopes = (option::of(resource), vec(spans, 0..3), words())
        .prop_map(|(resource, scope_spans, schema_url)| proto::ResourceSpans { resource, scope_spans, schema_url });
    vec(scopes, 0..3).prop_map(|resource_spans| Request { resource_spans })
}

#[derive(Clone, Copy, Debug)]
pub enum Spelling {
    /// As the specification says, with keys in the order of the fields.
    Otlp,
    /// As protobuf libraries can write it: snake_case, base64 ids and enum names. Keys are in reverse order.
    Protobuf,
}

pub fn to_json(request: &Request, spelling: Spelling) -> String {
    let object = |fields: &[(&str, String)]| spelling.object(fields);
    let scope = |it: &common::InstrumentationScope| {
        let [attributes, dropped] = spelling.attributes(&it.attributes, it.dropped_attributes_count);
        object(&[("name", plain(&it.name)), ("version", plain(&it.version)), attributes, dropped])
    };
    let entity = |it: &common::EntityRef| {
        let keys = [("id_keys", plain(&it.id_keys)), ("description_keys", plain(&it.description_keys))];
        object(&[[("schema_url", plain(&it.schema_url)), ("type", plain(&it.r#type))], keys].concat())
    };
    let resource = |it: &ProtoResource| {
        let [attributes, dropped] = spelling.attributes(&it.attributes, it.dropped_attributes_count);
        object(&[attributes, dropped, ("entity_refs", list(&it.entity_refs, entity))])
    };
    let spans = |it: &proto::ScopeSpans| {
        let spans = list(&it.spans, |span| spelling.span(span));
        object(&[("scope", maybe(&it.scope, scope)), ("spans", spans), ("schema_url", plain(&it.schema_url))])
    };
    let scopes = |it: &proto::ResourceSpans| {
        let (resource, scopes) = (maybe(&it.resource, resource), list(&it.scope_spans, spans));
        object(&[("resource", resource), ("scope_spans", scopes), ("schema_url", plain(&it.schema_url))])
    };
    object(&[("resource_spans", list(&request.resource_spans, scopes))])
}

fn plain(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap()
}

fn list<T>(items: &[T], write: impl Fn(&T) -> String) -> String {
    format!("[{}]", items.iter().map(write).collect::<Vec<_>>().join(","))
}

fn maybe<T>(item: &Option<T>, write: impl Fn(&T) -> String) -> String {
    item.as_ref().map_or("null".into(), write)
}

impl Spelling {
    fn pick(self, otlp: Json, protobuf: Json) -> String {
        plain(&if matches!(self, Self::Otlp) { otlp } else { protobuf })
    }

    fn object(self, fields: &[(&str, String)]) -> String {
        let camel = |key: &str| {
            let mut words = key.split('_');
            let first = words.next().unwrap().to_owned();
            words.fold(first, |all, word| all + &word[..1].to_uppercase() + &word[1..])
        };
        let field = |(key, value): &(&str, String)| format!("{}: {value}", self.pick(json!(camel(key)), json!(key)));
        let mut fields: Vec<_> = fields.iter().map(field).collect();
        if matches!(self, Self::Protobuf) {
            fields.reverse();
        }
        format!("{{{}}}", fields.join(", "))
    }

    fn id(self, id: &[u8]) -> String {
        self.pick(json!(id.iter().map(|byte| format!("{byte:02x}")).collect::<String>()), json!(STANDARD.encode(id)))
    }

    fn wide(self, number: impl serde::Serialize + ToString) -> String {
        self.pick(json!(number.to_string()), json!(number))
    }

    fn value(self, value: &common::AnyValue) -> String {
        let values = |items| self.object(&[("values", items)]);
        self.object(&[match &value.value {
            Some(Any::StringValue(text)) => ("string_value", plain(text)),
            Some(Any::BoolValue(flag)) => ("bool_value", plain(flag)),
            Some(Any::IntValue(number)) => ("int_value", self.wide(number)),
            Some(Any::DoubleValue(number)) => ("double_value", plain(number)),
            Some(Any::BytesValue(bytes)) => ("bytes_value", plain(&STANDARD.encode(bytes))),
            Some(Any::ArrayValue(array)) => ("array_value", values(list(&array.values, |item| self.value(item)))),
            Some(Any::KvlistValue(map)) => ("kvlist_value", values(self.pairs(&map.values))),
            _ => ("future_value", "[{}]".into()),
        }])
    }

    fn pairs(self, pairs: &[common::KeyValue]) -> String {
        list(pairs, |it| self.object(&[("key", plain(&it.key)), ("value", maybe(&it.value, |any| self.value(any)))]))
    }

    fn attributes(self, pairs: &[common::KeyValue], dropped: u32) -> [(&'static str, String); 2] {
        [("attributes", self.pairs(pairs)), ("dropped_attributes_count", plain(&dropped))]
    }

    fn context(self, trace_id: &[u8], id: &[u8], state: &str, flags: u32) -> [(&'static str, String); 4] {
        [
            ("trace_id", self.id(trace_id)),
            ("span_id", self.id(id)),
            ("trace_state", plain(&state)),
            ("flags", plain(&flags)),
        ]
    }

    fn span(self, span: &proto::Span) -> String {
        let event = |it: &proto::span::Event| {
            let [attributes, dropped] = self.attributes(&it.attributes, it.dropped_attributes_count);
            self.object(&[
                ("time_unix_nano", self.wide(it.time_unix_nano)),
                ("name", plain(&it.name)),
                attributes,
                dropped,
            ])
        };
        let link = |it: &proto::span::Link| {
            let context = self.context(&it.trace_id, &it.span_id, &it.trace_state, it.flags);
            self.object(&[&context[..], &self.attributes(&it.attributes, it.dropped_attributes_count)].concat())
        };
        let status = |it: &proto::Status| {
            self.object(&[
                ("message", plain(&it.message)),
                ("code", self.pick(json!(it.code), json!(it.code().as_str_name()))),
            ])
        };
        let own = [
            ("parent_span_id", self.id(&span.parent_span_id)),
            ("name", plain(&span.name)),
            ("kind", self.pick(json!(span.kind), json!(span.kind().as_str_name()))),
            ("start_time_unix_nano", self.wide(span.start_time_unix_nano)),
            ("end_time_unix_nano", self.wide(span.end_time_unix_nano)),
            ("events", list(&span.events, event)),
            ("dropped_events_count", plain(&span.dropped_events_count)),
            ("links", list(&span.links, link)),
            ("dropped_links_count", plain(&span.dropped_links_count)),
            ("status", maybe(&span.status, status)),
        ];
        let context = self.context(&span.trace_id, &span.span_id, &span.trace_state, span.flags);
        self.object(&[&context[..], &own, &self.attributes(&span.attributes, span.dropped_attributes_count)].concat())
    }
}
