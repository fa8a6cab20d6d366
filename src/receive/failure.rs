//! Every reason to refuse a request, and the status that each has. The status decides whether a sender tries again.

use bytesize::ByteSize;
use http::StatusCode;
use tonic::Code;

use super::{
    Refusal,
    body::{DEADLINE, STALL},
    inflate::Compression,
    requests::Outcome,
};
use crate::{net::Denial, otlp::json::JsonError};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("this exporter takes traces only: set OTEL_{0}_EXPORTER=none, or send that signal elsewhere")]
    Signal(&'static str),
    #[error("nothing is at {0:?}: this port takes OTLP traces over gRPC and at /v1/traces, and /metrics has its own")]
    Path(String),
    #[error("traces are sent with POST")]
    Method,
    #[error("the Content-Type must be application/x-protobuf or application/json, not {0:?}")]
    MediaType(String),
    #[error("the compression must be gzip, zstd or none, not {0:?}")]
    Encoding(String),
    #[error("the request, as sent or inflated, is over {0}: send smaller batches, or raise otlp.max_request_size")]
    TooLarge(ByteSize),
    #[error("the body is not valid {compression}: {cause}")]
    Damaged { compression: Compression, cause: String },
    #[error("{0}")]
    Framing(&'static str),
    #[error("the body broke off: {0}")]
    Broken(#[from] hyper::Error),
    #[error("the body came too slowly: it may take {DEADLINE:?}, with no silence over {STALL:?}")]
    Slow,
}

impl Failure {
    pub fn too_large(limit: usize) -> Self {
        Self::TooLarge(ByteSize(limit as u64))
    }

    pub fn status(&self) -> (StatusCode, Code) {
        match self {
            // A stall usually passes, and senders would drop their batch on 408.
            Self::Refused(Refusal::Overloaded | Refusal::NotForwarded) | Self::Slow => {
                (StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable)
            }
            Self::Refused(Refusal::TooLarge) | Self::TooLarge(_) => {
                (StatusCode::PAYLOAD_TOO_LARGE, Code::ResourceExhausted)
            }
            Self::Refused(Refusal::Invalid(_))
            | Self::Json(_)
            | Self::Damaged { .. }
            | Self::Framing(_)
            | Self::Broken(_) => (StatusCode::BAD_REQUEST, Code::InvalidArgument),
            Self::Denied(denial @ Denial::Token) => (denial.status(), Code::Unauthenticated),
            Self::Denied(denial @ Denial::Connections { .. }) => (denial.status(), Code::Unavailable),
            Self::Denied(denial) => (denial.status(), Code::PermissionDenied),
            Self::Signal(_) | Self::Path(_) => (StatusCode::NOT_FOUND, Code::Unimplemented),
            Self::Method => (StatusCode::METHOD_NOT_ALLOWED, Code::Unimplemented),
            Self::MediaType(_) | Self::Encoding(_) => (StatusCode::UNSUPPORTED_MEDIA_TYPE, Code::Unimplemented),
        }
    }

    pub fn outcome(&self) -> Outcome {
        match self.status().1 {
            Code::Unavailable => Outcome::Overloaded,
            Code::ResourceExhausted => Outcome::TooLarge,
            Code::Unauthenticated | Code::PermissionDenied => Outcome::Unauthorized,
            _ => Outcome::Invalid,
        }
    }
}

/// The start of a sender's text, for a message.
pub(super) fn quote(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(100)]).into()
}
