//! What a backend's answer means, by the OTLP specification.

use std::{error::Error, iter, time::Duration};

use http::{HeaderMap, header, response::Parts};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use tonic::{Code, Status};
use tonic_types::StatusExt;

/// The limit that OTLP recommends.
pub const MAX_RESPONSE_BYTES: usize = 4 << 20;
const QUOTED_CHARS: usize = 200;

/// The request was accepted, if not all of it.
#[derive(Debug, Default)]
pub struct Taken {
    pub rejected: u64,
    pub remark: String,
}

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Worth another attempt, after at least this long.
    Passing(Duration),
    /// Something in the request is wrong, or there is too much of it.
    Content,
    Final,
}

impl Failure {
    pub fn passing(reason: String) -> Self {
        Self { kind: Kind::Passing(Duration::ZERO), reason }
    }
}

pub fn http(head: &Parts, body: &[u8]) -> Result<Taken, Failure> {
    let is_page = head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    match head.status.is_success() {
        // A backend's pages answer 200 to any path.
        true if is_page => Err(Failure { kind: Kind::Final, reason: "the endpoint is a web page, not OTLP".into() }),
        true => Ok(taken(body)),
        false => Err(http_failure(head)),
    }
}

/// Takes a status that is not `Ok`. tonic has made one from the HTTP status of an answer that is not gRPC.
pub fn grpc(status: &Status) -> Failure {
    let delay = status.get_details_retry_info().map(|info| info.retry_delay.unwrap_or_default());
    let kind = match (status.code(), delay) {
        (
            Code::Cancelled
            | Code::DeadlineExceeded
            | Code::Aborted
            | Code::OutOfRange
            | Code::Unavailable
            | Code::DataLoss,
            _,
        )
        | (Code::ResourceExhausted, Some(_)) => Kind::Passing(delay.unwrap_or_default()),
        (Code::InvalidArgument | Code::ResourceExhausted, _) => Kind::Content,
        _ => Kind::Final,
    };
    let reason = match status.code() {
        // The message may repeat the key that was refused.
        code @ (Code::Unauthenticated | Code::PermissionDenied) => format!("gRPC status {code:?}"),
        code => format!("gRPC status {code:?}: {}", quote(status.message())),
    };
    Failure { kind, reason }
}

fn http_failure(head: &Parts) -> Failure {
    let kind = match head.status.as_u16() {
        429 | 502..=504 => Kind::Passing(retry_after(&head.headers).unwrap_or_default()),
        400 | 413 => Kind::Content,
        _ => Kind::Final,
    };
    Failure { kind, reason: format!("HTTP status {}", head.status) }
}

/// In seconds or as a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let until_date =
        || DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(Timestamp::now()).try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// A body that cannot be read reports no partial success: some backends answer protobuf with JSON.
pub fn taken(body: &[u8]) -> Taken {
    let partial = ExportTraceServiceResponse::decode(body).ok().and_then(|response| response.partial_success);
    partial.map_or_else(Taken::default, |partial| Taken {
        rejected: partial.rejected_spans.try_into().unwrap_or(0),
        remark: quote(&partial.error_message),
    })
}

fn quote(message: &str) -> String {
    message.chars().take(QUOTED_CHARS).flat_map(char::escape_debug).collect()
}

/// The outermost message of a client's error says only that a request failed.
pub fn causes(error: &dyn Error) -> String {
    iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
