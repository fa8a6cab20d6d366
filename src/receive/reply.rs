//! Answers, in the encoding of the request.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use hyper::body::{Body, Frame, SizeHint};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTracePartialSuccess, ExportTraceServiceResponse};
use prost::Message;
use serde_json::json;
use tonic::{Code, Status, metadata::MetadataValue};
use tonic_types::{ErrorDetails, RetryInfo, StatusExt, pb};

use super::{body::GRPC_PREFIX, failure::Failure, protocol::Protocol};
use crate::otlp::Decoded;

/// Python's SDK drops a batch at once if the delay is longer than what is left of its ten seconds.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// A body that is ready at once.
#[derive(Debug, Default)]
pub struct Reply {
    data: Bytes,
    trailers: Option<HeaderMap>,
}

pub(super) fn accepted(protocol: Protocol, decoded: &Decoded) -> Response<Reply> {
    let data = match (partial_success(decoded), protocol) {
        (None, Protocol::Grpc) => Bytes::from_static(&[0; GRPC_PREFIX]),
        (None, Protocol::HttpProtobuf) => Bytes::new(),
        (None, Protocol::HttpJson) => Bytes::from_static(b"{}"),
        (Some(partial), Protocol::HttpJson) => {
            let (rejected, message) = (partial.rejected_spans.to_string(), partial.error_message);
            json!({"partialSuccess": {"rejectedSpans": rejected, "errorMessage": message}}).to_string().into()
        }
        (partial_success, _) => {
            let message = ExportTraceServiceResponse { partial_success }.encode_to_vec();
            match protocol {
                Protocol::Grpc => [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into(),
                _ => message.into(),
            }
        }
    };
    respond(protocol, data)
}

fn partial_success(decoded: &Decoded) -> Option<ExportTracePartialSuccess> {
    let error_message = decoded.first_problem.as_ref()?.to_string();
    Some(ExportTracePartialSuccess { rejected_spans: decoded.rejected as i64, error_message })
}

pub(super) fn refused(protocol: Protocol, failure: &Failure) -> Response<Reply> {
    let (http_status, code) = failure.status();
    let message = failure.to_string();
    let mut details = ErrorDetails::new();
    match code {
        Code::Unavailable => details.set_retry_info(Some(RETRY_DELAY)),
        Code::InvalidArgument => details.add_bad_request_violation("body", &message),
        _ => &mut details,
    };
    let status = Status::with_error_details(code, &message, details);
    let mut response = match protocol {
        Protocol::Grpc => return grpc_error(status),
        Protocol::HttpProtobuf => respond(protocol, Bytes::copy_from_slice(status.details())),
        Protocol::HttpJson => respond(protocol, json!({"code": code as i32, "message": message}).to_string().into()),
    };
    *response.status_mut() = http_status;
    let headers = response.headers_mut();
    match http_status {
        StatusCode::SERVICE_UNAVAILABLE => headers.insert(header::RETRY_AFTER, RETRY_DELAY.as_secs().into()),
        StatusCode::METHOD_NOT_ALLOWED => headers.insert(header::ALLOW, HeaderValue::from_static("POST")),
        StatusCode::UNAUTHORIZED => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        _ => None,
    };
    response
}

fn grpc_error(mut status: Status) -> Response<Reply> {
    if status.code() == Code::Unavailable {
        // Python's SDK looks for the delay here, and not among the details.
        let delay = pb::RetryInfo::from(RetryInfo::new(Some(RETRY_DELAY))).encode_to_vec();
        status.metadata_mut().insert_bin("google.rpc.retryinfo-bin", MetadataValue::from_bytes(&delay));
    }
    let mut response = status.into_http();
    response.headers_mut().insert("grpc-accept-encoding", HeaderValue::from_static("identity,gzip,zstd"));
    response
}

fn respond(protocol: Protocol, data: Bytes) -> Response<Reply> {
    let ok = || HeaderMap::from_iter([(Status::GRPC_STATUS, const { HeaderValue::from_static("0") })]);
    let (media_type, trailers) = match protocol {
        Protocol::Grpc => (const { HeaderValue::from_static("application/grpc") }, Some(ok())),
        Protocol::HttpProtobuf => (const { HeaderValue::from_static("application/x-protobuf") }, None),
        Protocol::HttpJson => (const { HeaderValue::from_static("application/json") }, None),
    };
    let mut response = Response::new(Reply { data, trailers });
    response.headers_mut().insert(header::CONTENT_TYPE, media_type);
    response
}

impl Body for Reply {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let data = Some(std::mem::take(&mut self.data)).filter(|data| !data.is_empty());
        Poll::Ready(data.map(Frame::data).or_else(|| self.trailers.take().map(Frame::trailers)).map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.data.is_empty() && self.trailers.is_none()
    }

    // An exact size becomes a Content-Length, and some clients stop reading there, before the trailers.
    fn size_hint(&self) -> SizeHint {
        if self.trailers.is_some() { SizeHint::new() } else { SizeHint::with_exact(self.data.len() as u64) }
    }
}
