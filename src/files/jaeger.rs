//! The JSON that Jaeger's pages download, turned back into the OTLP that it was made from.

use std::collections::BTreeMap;

use super::{
    Cause, Outbox,
    stream::{Halt, Stream},
};
use crate::otlp::{
    Keys,
    json::{Cursor, Flaw, integer, keeps_event_attribute, parse, span_kind},
    tags::{STATUS_ERROR, any_value, event, group, resource, scope, span, status},
    wire::Tag,
    write::Put,
};

type Parsed<T> = Result<T, Box<Flaw>>;
type Bytes = Vec<u8>;

/// One trace. Its processes follow its spans, so these wait for the end, without their unwanted attributes.
#[derive(Default)]
pub struct Trace {
    /// Encoded resources by process id.
    processes: BTreeMap<Bytes, Bytes>,
    /// `spans` fields by process id and encoded scope.
    spans: BTreeMap<Bytes, BTreeMap<Bytes, Bytes>>,
}

impl Trace {
    pub fn read_span(&mut self, stream: &mut Stream, outbox: &mut Outbox) -> Result<(), Halt> {
        let keys = outbox.keys;
        if let Some(Span { process, scope, fields }) = stream.span(outbox, |json| Span::read(json, keys))? {
            self.spans.entry(process).or_default().entry(scope).or_default().put_bytes(group::MEMBER, &fields);
        }
        Ok(())
    }

    pub fn read_processes(&mut self, stream: &mut Stream) -> Result<(), Halt> {
        stream.object(|stream, id| {
            self.processes.insert(id.into(), stream.value(read_process)?);
            Ok(())
        })
    }

    pub fn finish(mut self, outbox: &mut Outbox) -> Result<(), Cause> {
        for (process, scopes) in self.spans {
            outbox.resource = self.processes.remove(&process);
            for (scope, spans) in scopes {
                (outbox.scope, outbox.spans) = (Some(scope), spans);
                outbox.end_scope()?;
            }
            outbox.end_resource()?;
        }
        Ok(())
    }
}

fn read_process(json: &mut Cursor) -> Parsed<Bytes> {
    let mut out = Vec::new();
    json.object(|json, key| match key {
        b"serviceName" => json.text(|name| out.put_text_attribute(resource::ATTRIBUTE, b"service.name", name)),
        b"tags" => read_tags(json, |key, value| put_tag(resource::ATTRIBUTE, key, value, &mut out)),
        _ => json.skip(),
    })?;
    Ok(out)
}

#[derive(Default)]
struct Span {
    process: Bytes,
    scope: Bytes,
    fields: Bytes,
}

impl Span {
    fn read(json: &mut Cursor, keys: &Keys) -> Parsed<Self> {
        let mut this = Self::default();
        let (mut trace_id, mut start, mut duration) = (0, 0, 0);
        let (mut references, mut outcome) = (Vec::new(), Vec::new());
        json.object(|json, key| match key {
            b"traceID" => hex(json).map(|id| trace_id = id),
            b"spanID" => hex(json).map(|id: u64| this.fields.put_bytes(span::ID, &id.to_be_bytes())),
            b"operationName" => json.text(|name| this.fields.put_bytes(span::NAME, name)),
            b"references" => json.array(|json| Reference::read(json).map(|reference| references.push(reference))),
            b"startTime" => nanos(json).map(|nanos| start = nanos),
            b"duration" => nanos(json).map(|nanos| duration = nanos),
            b"tags" => read_tags(json, |key, value| this.read_tag(key, value, keys, &mut outcome)),
            b"logs" => json.array(|json| read_log(json, keys, &mut this.fields)),
            b"processID" => json.text(|id| this.process = id.into()),
            _ => json.skip(),
        })?;
        references.retain(|reference| reference.trace_id == trace_id);
        if let Some(parent) = references.iter().find(|reference| reference.is_parent).or(references.first()) {
            this.fields.put_bytes(span::PARENT, &parent.span_id.to_be_bytes());
        }
        this.fields.put_bytes(span::TRACE_ID, &trace_id.to_be_bytes());
        this.fields.put_fixed(span::START, &start.to_le_bytes());
        this.fields.put_fixed(span::END, &start.saturating_add(duration).to_le_bytes());
        this.fields.put_bytes(span::STATUS, &outcome);
        Ok(this)
    }

    /// Jaeger keeps as tags the fields that its own model lacks.
    fn read_tag(&mut self, key: &[u8], value: &mut Cursor, keys: &Keys, outcome: &mut Bytes) -> Parsed<()> {
        match key {
            b"span.kind" => value.text(|kind| self.fields.put_number(span::KIND, span_kind(kind).unwrap_or(0) as u64)),
            b"otel.scope.name" | b"otel.library.name" => value.text(|name| self.scope.put_bytes(scope::NAME, name)),
            b"otel.scope.version" | b"otel.library.version" => {
                value.text(|version| self.scope.put_bytes(scope::VERSION, version))
            }
            b"w3c.tracestate" => value.text(|state| self.fields.put_bytes(span::TRACE_STATE, state)),
            b"otel.status_description" => value.text(|message| outcome.put_bytes(status::MESSAGE, message)),
            b"otel.status_code" | b"error" => {
                if value.scalar("a status", |text| Some(matches!(text, b"ERROR" | b"true")))? {
                    outcome.put_number(status::CODE, STATUS_ERROR);
                }
                Ok(())
            }
            _ if keys.get(key).is_some() => put_tag(span::ATTRIBUTE, key, value, &mut self.fields),
            _ => value.skip(),
        }
    }
}

#[derive(Default)]
struct Reference {
    /// `CHILD_OF`. A span without one hangs under the span that it follows from, as Jaeger draws it.
    is_parent: bool,
    trace_id: u128,
    span_id: u64,
}

impl Reference {
    fn read(json: &mut Cursor) -> Parsed<Self> {
        let mut this = Self::default();
        json.object(|json, key| match key {
            b"refType" => json.text(|kind| this.is_parent = kind == b"CHILD_OF"),
            b"traceID" => hex(json).map(|id| this.trace_id = id),
            b"spanID" => hex(json).map(|id| this.span_id = id),
            _ => json.skip(),
        })?;
        Ok(this)
    }
}

fn read_log(json: &mut Cursor, keys: &Keys, out: &mut Bytes) -> Parsed<()> {
    let field = out.open(span::EVENT);
    json.object(|json, key| match key {
        b"timestamp" => nanos(json).map(|time| out.put_fixed(event::TIME, &time.to_le_bytes())),
        b"fields" => read_tags(json, |key, value| match key {
            b"event" if value.peek()? == b'"' => value.text(|name| out.put_bytes(event::NAME, name)),
            _ if keeps_event_attribute(keys, key) => put_tag(event::ATTRIBUTE, key, value, out),
            _ => value.skip(),
        }),
        _ => json.skip(),
    })?;
    out.close(field);
    Ok(())
}

/// Calls `tag` with each key, to read or skip its value.
fn read_tags(json: &mut Cursor, mut tag: impl FnMut(&[u8], &mut Cursor) -> Parsed<()>) -> Parsed<()> {
    let mut name = Vec::new();
    json.array(|json| {
        let (mut is_named, mut early_value) = (false, None);
        json.object(|json, key| match key {
            b"key" => {
                is_named = true;
                json.text(|text| text.clone_into(&mut name))
            }
            b"value" if is_named => tag(&name, json),
            b"value" => {
                early_value = Some(json.clone());
                json.skip()
            }
            _ => json.skip(),
        })?;
        early_value.filter(|_| is_named).map_or(Ok(()), |mut value| tag(&name, &mut value))
    })
}

/// A value's own JSON type says all that the tag's `type` does.
fn put_tag(tag: Tag, key: &[u8], value: &mut Cursor, out: &mut Bytes) -> Parsed<()> {
    match value.peek()? {
        b'"' => value.text(|text| out.put_text_attribute(tag, key, text)),
        b'[' | b'{' => value.skip(),
        _ => value.scalar("a number or a truth value", |text| {
            out.put_attribute(tag, key, |out| match (parse::<bool>(text), parse::<i64>(text)) {
                (Some(flag), _) => out.put_number(any_value::BOOL, flag.into()),
                (_, Some(whole)) => out.put_number(any_value::INT, whole.cast_unsigned()),
                _ => out.put_fixed(any_value::DOUBLE, &parse(text).unwrap_or(f64::NAN).to_le_bytes()),
            });
            Some(())
        }),
    }
}

/// Jaeger may leave out an id's leading zeros.
fn hex<T: TryFrom<u128>>(json: &mut Cursor) -> Parsed<T> {
    json.scalar("a hexadecimal id", |text| u128::from_str_radix(str::from_utf8(text).ok()?, 16).ok()?.try_into().ok())
}

fn nanos(json: &mut Cursor) -> Parsed<u64> {
    json.scalar("microseconds", |text| integer::<u64>(text)?.checked_mul(1000))
}
