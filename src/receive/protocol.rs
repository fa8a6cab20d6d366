//! What a request's head asks for.

use http::{Method, Request, header};
use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::{
    failure::{Failure, quote},
    inflate::Compression,
};

const GRPC_SERVICES: &str = "/opentelemetry.proto.collector.";
/// Langfuse's SDKs put this between the configured host and the usual path.
const LANGFUSE_PREFIX: &str = "/api/public/otel";

#[derive(Clone, Copy, Debug, PartialEq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Protocol {
    Grpc,
    HttpProtobuf,
    HttpJson,
}

impl Protocol {
    /// The protocol that the media type names. Parameters such as `charset` change nothing.
    pub fn of<B>(request: &Request<B>) -> Result<Self, Failure> {
        let value = request.headers().get(header::CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        let essence = value.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        let known = [
            ("application/grpc", Self::Grpc),
            ("application/x-protobuf", Self::HttpProtobuf),
            ("application/json", Self::HttpJson),
            ("application/grpc+proto", Self::Grpc),
            ("application/protobuf", Self::HttpProtobuf),
        ];
        let found = known.into_iter().find(|(name, _)| essence.eq_ignore_ascii_case(name.as_bytes()));
        found.map(|(_, protocol)| protocol).ok_or_else(|| Failure::MediaType(quote(value)))
    }

    /// How to answer. People with a browser or curl send no known type, and can read JSON.
    pub fn of_reply<B>(request: &Request<B>) -> Self {
        Self::of(request).unwrap_or(Self::HttpJson)
    }

    pub fn compression<B>(self, request: &Request<B>) -> Result<Option<Compression>, Failure> {
        Compression::named(match self {
            Self::Grpc => request.headers().get("grpc-encoding"),
            _ => request.headers().get(header::CONTENT_ENCODING),
        })
    }
}

/// Checks that the request is an export of traces.
pub(super) fn route<B>(request: &Request<B>) -> Result<(), Failure> {
    let path = request.uri().path();
    let rest = path.strip_prefix(GRPC_SERVICES).or_else(|| path.strip_prefix(LANGFUSE_PREFIX)).unwrap_or(path);
    match rest {
        "/v1/traces" | "trace.v1.TraceService/Export" if request.method() == Method::POST => Ok(()),
        "/v1/traces" | "trace.v1.TraceService/Export" => Err(Failure::Method),
        "/v1/metrics" | "metrics.v1.MetricsService/Export" => Err(Failure::Signal("METRICS")),
        "/v1/logs" | "logs.v1.LogsService/Export" => Err(Failure::Signal("LOGS")),
        _ => Err(Failure::Path(quote(path.as_bytes()))),
    }
}
