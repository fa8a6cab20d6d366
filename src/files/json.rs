//! JSON documents in a row, and the wrappers that backends put around their spans.

use super::{
    Cause, Outbox,
    input::Input,
    jaeger,
    stream::{Halt, Stream},
};
use crate::otlp::{
    json::{Field, Message, transcode},
    tags::group,
    write::Put,
};

/// Tempo's API puts a request under `trace`, Jaeger's third under `result`, and its first has a list under `data`.
const WRAPPERS: [&str; 3] = ["trace", "result", "data"];
/// Arrays and wrappers inside one another. An array of Jaeger downloads has three.
const MAX_DEPTH: u8 = 8;
const QUOTED_KEY_CHARS: usize = 40;

/// A broken document is reported at the end: a writer that crashed leaves half a line, and good ones after it.
pub fn read(input: Input, outbox: &mut Outbox) -> Result<(), Cause> {
    let mut stream = Stream::new(input);
    let (mut first_error, mut has_document) = (None, false);
    while let Some(first) = stream.next_document()? {
        let outcome = match first {
            b'[' => container(&mut stream, outbox, 0),
            _ => object(&mut stream, outbox, 0),
        };
        has_document |= matches!(first, b'[' | b'{');
        match outcome {
            Ok(()) => {}
            Err(Halt::Fatal(cause)) => return Err(cause),
            Err(Halt::Flaw(flaw)) => {
                first_error.get_or_insert_with(|| stream.locate(*flaw));
                stream.skip_to_document()?;
            }
        }
    }
    match (first_error, has_document) {
        (None, true) => Ok(()),
        (None, false) => Err(Cause::Empty),
        (Some(error), true) => Err(error.into()),
        (Some(_), false) => Err(Cause::UnknownFormat),
    }
}

fn container(stream: &mut Stream, outbox: &mut Outbox, depth: u8) -> Result<(), Halt> {
    match stream.peek()? {
        Some(b'[') if depth < MAX_DEPTH => stream.array(|stream| container(stream, outbox, depth + 1)),
        Some(b'{') if depth < MAX_DEPTH => object(stream, outbox, depth),
        _ => stream.skip(),
    }
}

fn object(stream: &mut Stream, outbox: &mut Outbox, depth: u8) -> Result<(), Halt> {
    let mut trace = jaeger::Trace::default();
    let outcome = stream.object(|stream, key| match key {
        _ if Message::Request.field(key.as_bytes()).is_some() => {
            stream.array(|stream| group(Message::ResourceSpans, stream, outbox))
        }
        _ if WRAPPERS.contains(&key) => container(stream, outbox, depth + 1),
        "spans" => stream.array(|stream| trace.read_span(stream, outbox)),
        "processes" => trace.read_processes(stream),
        _ => {
            outbox.foreign_key.get_or_insert_with(|| key.chars().take(QUOTED_KEY_CHARS).collect());
            stream.skip()
        }
    });
    // What a broken request left behind must not pass for spans of this trace.
    outbox.end_resource()?;
    trace.finish(outbox)?;
    outcome
}

/// A `ResourceSpans` or a `ScopeSpans`.
fn group(message: Message, stream: &mut Stream, outbox: &mut Outbox) -> Result<(), Halt> {
    let keys = Some(outbox.keys);
    let mut encoded = Vec::new();
    stream.object(|stream, key| match message.field(key.as_bytes()) {
        Some((_, Field::One(head))) => {
            let mut fields = Vec::new();
            stream.value(|json| {
                fields.clear();
                transcode(head, json, keys, &mut fields)
            })?;
            *if head == Message::Resource { &mut outbox.resource } else { &mut outbox.scope } = Some(fields);
            Ok(())
        }
        Some((_, Field::Many(Message::Span))) => stream.array(|stream| {
            let read = stream.span(outbox, |json| {
                encoded.clear();
                transcode(Message::Span, json, keys, &mut encoded)
            })?;
            if read.is_some() {
                outbox.spans.put_bytes(group::MEMBER, &encoded);
            }
            Ok(outbox.relieve()?)
        }),
        Some((_, Field::Many(members))) => stream.array(|stream| group(members, stream, outbox)),
        _ => stream.skip(),
    })?;
    Ok(if message == Message::ScopeSpans { outbox.end_scope() } else { outbox.end_resource() }?)
}
