//! Which JSON key is which protobuf field.

use crate::otlp::{
    tags::{any_value, entity_ref, event, group, key_value, link, list, request, resource, scope, span, status},
    wire::Tag,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Request,
    ResourceSpans,
    Resource,
    EntityRef,
    ScopeSpans,
    Scope,
    Span,
    Event,
    Link,
    Status,
    KeyValue,
    AnyValue,
    List,
    Map,
}

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    One(Message),
    Many(Message),
    Text,
    Texts,
    TraceId,
    SpanId,
    Time,
    Count,
    Flags,
    Kind,
    StatusCode,
    Bool,
    Int,
    Double,
    Binary,
}

/// Like a `match`, but it compares whole words where that would compare a byte at a time.
macro_rules! by_key {
    ($key:ident; $($($name:literal)|+ => $field:expr,)+) => {
        $(if $($key == $name)||+ { Some($field) } else)+ { None }
    };
}

impl Message {
    /// Knows OTLP's lowerCamelCase keys, the snake_case that protobuf libraries also write, and Tempo's older names.
    #[inline(always)]
    pub fn field(self, key: &[u8]) -> Option<(Tag, Field)> {
        use Field::*;
        match self {
            Self::Request => by_key! { key;
                b"resourceSpans" | b"resource_spans" | b"batches" =>
                    (request::RESOURCE_SPANS, Many(Self::ResourceSpans)),
            },
            Self::ResourceSpans => by_key! { key;
                b"resource" => (group::HEAD, One(Self::Resource)),
                b"scopeSpans" | b"scope_spans" | b"instrumentationLibrarySpans" | b"instrumentation_library_spans" =>
                    (group::MEMBER, Many(Self::ScopeSpans)),
                b"schemaUrl" | b"schema_url" => (group::SCHEMA_URL, Text),
            },
            Self::Resource => by_key! { key;
                b"attributes" => (resource::ATTRIBUTE, Many(Self::KeyValue)),
                b"droppedAttributesCount" | b"dropped_attributes_count" => (resource::DROPPED_ATTRIBUTES, Count),
                b"entityRefs" | b"entity_refs" => (resource::ENTITY_REF, Many(Self::EntityRef)),
            },
            Self::EntityRef => by_key! { key;
                b"schemaUrl" | b"schema_url" => (entity_ref::SCHEMA_URL, Text),
                b"type" => (entity_ref::TYPE, Text),
                b"idKeys" | b"id_keys" => (entity_ref::ID_KEY, Texts),
                b"descriptionKeys" | b"description_keys" => (entity_ref::DESCRIPTION_KEY, Texts),
            },
            Self::ScopeSpans => by_key! { key;
                b"scope" | b"instrumentationLibrary" | b"instrumentation_library" => (group::HEAD, One(Self::Scope)),
                b"spans" => (group::MEMBER, Many(Self::Span)),
                b"schemaUrl" | b"schema_url" => (group::SCHEMA_URL, Text),
            },
            Self::Scope => by_key! { key;
                b"name" => (scope::NAME, Text),
                b"version" => (scope::VERSION, Text),
                b"attributes" => (scope::ATTRIBUTE, Many(Self::KeyValue)),
                b"droppedAttributesCount" | b"dropped_attributes_count" => (scope::DROPPED_ATTRIBUTES, Count),
            },
            Self::Span => by_key! { key;
                b"traceId" | b"trace_id" => (span::TRACE_ID, TraceId),
                b"spanId" | b"span_id" => (span::ID, SpanId),
                b"traceState" | b"trace_state" => (span::TRACE_STATE, Text),
                b"parentSpanId" | b"parent_span_id" => (span::PARENT, SpanId),
                b"name" => (span::NAME, Text),
                b"kind" => (span::KIND, Kind),
                b"startTimeUnixNano" | b"start_time_unix_nano" => (span::START, Time),
                b"endTimeUnixNano" | b"end_time_unix_nano" => (span::END, Time),
                b"attributes" => (span::ATTRIBUTE, Many(Self::KeyValue)),
                b"droppedAttributesCount" | b"dropped_attributes_count" => (span::DROPPED_ATTRIBUTES, Count),
                b"events" => (span::EVENT, Many(Self::Event)),
                b"droppedEventsCount" | b"dropped_events_count" => (span::DROPPED_EVENTS, Count),
                b"links" => (span::LINK, Many(Self::Link)),
                b"droppedLinksCount" | b"dropped_links_count" => (span::DROPPED_LINKS, Count),
                b"status" => (span::STATUS, One(Self::Status)),
                b"flags" => (span::FLAGS, Flags),
            },
            Self::Event => by_key! { key;
                b"timeUnixNano" | b"time_unix_nano" => (event::TIME, Time),
                b"name" => (event::NAME, Text),
                b"attributes" => (event::ATTRIBUTE, Many(Self::KeyValue)),
                b"droppedAttributesCount" | b"dropped_attributes_count" => (event::DROPPED_ATTRIBUTES, Count),
            },
            Self::Link => by_key! { key;
                b"traceId" | b"trace_id" => (link::TRACE_ID, TraceId),
                b"spanId" | b"span_id" => (link::SPAN_ID, SpanId),
                b"traceState" | b"trace_state" => (link::TRACE_STATE, Text),
                b"attributes" => (link::ATTRIBUTE, Many(Self::KeyValue)),
                b"droppedAttributesCount" | b"dropped_attributes_count" => (link::DROPPED_ATTRIBUTES, Count),
                b"flags" => (link::FLAGS, Flags),
            },
            Self::Status => by_key! { key;
                b"message" => (status::MESSAGE, Text),
                b"code" => (status::CODE, StatusCode),
            },
            Self::KeyValue => by_key! { key;
                b"key" => (key_value::KEY, Text),
                b"value" => (key_value::VALUE, One(Self::AnyValue)),
            },
            Self::AnyValue => by_key! { key;
                b"stringValue" | b"string_value" => (any_value::TEXT, Text),
                b"boolValue" | b"bool_value" => (any_value::BOOL, Bool),
                b"intValue" | b"int_value" => (any_value::INT, Int),
                b"doubleValue" | b"double_value" => (any_value::DOUBLE, Double),
                b"arrayValue" | b"array_value" => (any_value::LIST, One(Self::List)),
                b"kvlistValue" | b"kvlist_value" => (any_value::MAP, One(Self::Map)),
                b"bytesValue" | b"bytes_value" => (any_value::BINARY, Binary),
            },
            Self::List => by_key! { key; b"values" => (list::ITEM, Many(Self::AnyValue)), },
            Self::Map => by_key! { key; b"values" => (list::ITEM, Many(Self::KeyValue)), },
        }
    }
}
