//! Gathers spans into small requests, whatever the size of the request that they came in.

use std::{io, sync::mpsc::SyncSender};

use super::{Cause, Loaded};
use crate::otlp::{
    Keys, Problem,
    tags::{group, request},
    write::Put,
};

const REQUEST_BYTES: usize = 128 << 10;
/// Room for a usual resource.
const HEAD_BYTES: usize = 1 << 10;

/// A resource or a scope may follow its spans, so these wait until both are known or can no longer come.
pub struct Outbox<'a> {
    pub keys: &'a Keys,
    /// The encoded resource and scope of the spans being read.
    pub resource: Option<Vec<u8>>,
    pub scope: Option<Vec<u8>>,
    /// The `spans` fields of the current `ScopeSpans`.
    pub spans: Vec<u8>,
    /// The spans that were too malformed to hand on, since the last request.
    pub unread: Loaded,
    /// The first outermost JSON key that meant nothing, which hints at what a file without spans is.
    pub foreign_key: Option<String>,
    /// The finished `scope_spans` fields of the current `ResourceSpans`.
    scopes: Vec<u8>,
    /// Each with what was unread before it.
    requests: SyncSender<(Loaded, Vec<u8>)>,
}

impl<'a> Outbox<'a> {
    pub fn new(keys: &'a Keys, requests: SyncSender<(Loaded, Vec<u8>)>) -> Self {
        let (spans, scopes, unread) = Default::default();
        Self { keys, resource: None, scope: None, spans, unread, foreign_key: None, scopes, requests }
    }

    /// Counts a span that could not be read.
    pub fn reject(&mut self, reason: impl FnOnce() -> String) {
        self.unread.rejected += 1;
        self.unread.first_problem.get_or_insert_with(|| Problem::Unreadable(reason()));
    }

    /// Hands on what has been gathered if that is enough. Call it after adding a span.
    pub fn relieve(&mut self) -> Result<(), Cause> {
        let (Some(resource), Some(scope)) = (&self.resource, &self.scope) else { return Ok(()) };
        // Every request repeats the heads, so large ones wait for as many bytes of spans.
        if self.spans.len() + self.scopes.len() < REQUEST_BYTES.max(resource.len() + scope.len()) {
            return Ok(());
        }
        self.send()
    }

    pub fn end_scope(&mut self) -> Result<(), Cause> {
        self.wrap_spans();
        self.scope = Some(Vec::new());
        let outcome = self.relieve();
        self.scope = None;
        outcome
    }

    pub fn end_resource(&mut self) -> Result<(), Cause> {
        let outcome = self.send();
        (self.resource, self.scope) = (None, None);
        outcome
    }

    fn wrap_spans(&mut self) {
        if !self.spans.is_empty() {
            self.scopes.put_message(group::MEMBER, |out| {
                out.put_bytes(group::HEAD, self.scope.as_deref().unwrap_or_default());
                out.append(&mut self.spans);
            });
        }
    }

    fn send(&mut self) -> Result<(), Cause> {
        self.wrap_spans();
        if self.scopes.is_empty() {
            return Ok(());
        }
        let mut request = Vec::with_capacity(self.scopes.len() + HEAD_BYTES);
        request.put_message(request::RESOURCE_SPANS, |out| {
            out.put_bytes(group::HEAD, self.resource.as_deref().unwrap_or_default());
            out.append(&mut self.scopes);
        });
        let unread = std::mem::take(&mut self.unread);
        self.requests.send((unread, request)).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe).into())
    }
}
