use std::time::Duration;

use agent_latency_exporter::receive::Refusal;
use bytes::Bytes;
use http_body_util::Full;
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::{collector::trace::v1::ExportTraceServiceResponse, trace::v1::Span};
use prost::Message;
use tonic::{Code, Status, codec::CompressionEncoding};
use tonic_types::{RpcStatusExt, StatusExt, pb};

use super::harness::*;

const TRACE_ID: &str = "01010101010101010101010101010101";
const EXPORT: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

#[tokio::test]
async fn grpc_is_accepted_plain_and_compressed() {
    let otlp = Otlp::start();
    let mut client = otlp.port.grpc().await;
    assert_eq!(client.export(one("plain")).await.unwrap().into_inner().partial_success, None);
    client.clone().send_compressed(CompressionEncoding::Gzip).export(one("gzip")).await.unwrap();
    client.clone().send_compressed(CompressionEncoding::Zstd).export(one("zstd")).await.unwrap();
    assert_eq!(otlp.names(), ["plain", "gzip", "zstd"]);
    assert_eq!((otlp.requests("grpc", "accepted"), otlp.requests("http_json", "too_large")), (3, 0));
}

#[tokio::test]
async fn http_is_accepted_in_every_encoding_and_answered_in_kind() {
    let otlp = Otlp::start();
    for (media, plain, answer) in [(PROTOBUF, one("a").encode_to_vec(), ""), (JSON, json("a", TRACE_ID).into(), "{}")] {
        let (front, back) = plain.split_at(9);
        let bodies = [
            ("identity", plain.clone()),
            ("gzip", gzip(&plain)),
            ("GZIP", [gzip(front), gzip(back)].concat()),
            ("zstd", zstd(&plain)),
            ("zstd", [front, back].map(|part| ::zstd::bulk::compress(part, 1).unwrap()).concat()),
        ];
        for (encoding, body) in bodies {
            let response = otlp.post(&[media, ("content-encoding", encoding)], body).await;
            assert_eq!((response.status().as_u16(), &*text(&response)), (200, answer), "{encoding}");
            assert_eq!(response.headers()["content-type"], media.1);
        }
    }
    assert_eq!(otlp.names(), ["a"; 10]);
    assert_eq!((otlp.requests("http_protobuf", "accepted"), otlp.requests("http_json", "accepted")), (5, 5));
    assert_eq!(otlp.receiver.bytes(), 0);
}

#[tokio::test]
async fn langfuse_paths_media_type_parameters_and_chunked_bodies_are_accepted() {
    let otlp = Otlp::start();
    let headers = [("content-type", "Application/JSON; charset=utf-8"), ("transfer-encoding", "chunked")];
    let name = "n".repeat(MIB);
    assert_eq!(otlp.port.post("/api/public/otel/v1/traces", &headers, json(&name, TRACE_ID)).await.status(), 200);
    assert!(otlp.names() == [name]);
}

#[tokio::test]
async fn empty_requests_succeed() {
    let otlp = Otlp::start();
    assert_eq!(otlp.post(&[PROTOBUF], "").await.status(), 200);
    assert_eq!(otlp.post(&[PROTOBUF, ("content-encoding", "gzip")], gzip(b"")).await.status(), 200);
    assert_eq!(otlp.post(&[JSON], "{}").await.status(), 200);
    assert_eq!(raw_grpc(&otlp, EXPORT, &[0; 5]).await, None);
}

#[tokio::test]
async fn a_bad_span_is_a_partial_success() {
    let otlp = Otlp::start();
    let request = batch(vec![Span { trace_id: vec![1; 3], ..span("bad") }, span("good")]);
    let over_http = otlp.post(&[PROTOBUF], request.encode_to_vec()).await;
    let over_http = ExportTraceServiceResponse::decode(over_http.into_body()).unwrap();
    assert_eq!(otlp.port.grpc().await.export(request).await.unwrap().into_inner(), over_http);
    let partial = over_http.partial_success.unwrap();
    assert_eq!(partial.rejected_spans, 1);
    assert!(partial.error_message.contains("trace"), "{partial:?}");
    assert_eq!(otlp.names(), ["good", "good"]);

    let answer: serde_json::Value = serde_json::from_slice(otlp.post(&[JSON], json("bad", "01")).await.body()).unwrap();
    assert_eq!(answer["partialSuccess"]["rejectedSpans"], "1");
}

#[tokio::test]
async fn undecodable_bodies_are_bad_requests_with_a_status() {
    let otlp = Otlp::start();
    let whole = gzip(&one("a").encode_to_vec());
    let bodies =
        [("identity", &[0x0a, 0x7f][..]), ("gzip", b"not gzip"), ("gzip", &whole[..20]), ("zstd", b"not zstd")];
    for (encoding, body) in bodies {
        let response = otlp.post(&[PROTOBUF, ("content-encoding", encoding)], body).await;
        assert_eq!(response.status(), 400, "{}", text(&response));
        let status = pb::Status::decode(response.into_body()).unwrap();
        assert_eq!(status.code, Code::InvalidArgument as i32);
        assert_eq!(status.get_details_bad_request().unwrap().field_violations[0].description, status.message);
    }
    let response = otlp.post(&[JSON], r#"{"resourceSpans":["#).await;
    assert_eq!(response.status(), 400);
    assert_eq!(serde_json::from_slice::<serde_json::Value>(response.body()).unwrap()["code"], 3);
    assert_eq!((otlp.requests("http_protobuf", "invalid"), otlp.requests("http_json", "invalid")), (4, 1));
}

#[tokio::test]
async fn badly_framed_grpc_is_an_invalid_argument() {
    let otlp = Otlp::start();
    let bodies: [&[u8]; 6] =
        [&[], &[0, 0, 0, 0, 2, 10], &[0; 10], &[7, 0, 0, 0, 0], &[1, 0, 0, 0, 0], &[0, 0, 0, 0, 2, 0x0a, 0x7f]];
    for body in bodies {
        assert_eq!(raw_grpc(&otlp, EXPORT, body).await.unwrap().0, Code::InvalidArgument, "{body:?}");
    }
}

#[tokio::test]
async fn a_wrong_method_type_encoding_or_path_says_what_is_right() {
    let otlp = Otlp::start();
    let answers = [
        (otlp.port.get("/v1/traces", &[]).await, 405, "POST"),
        (otlp.post(&[("content-type", "text/plain")], "{}").await, 415, "application/x-protobuf"),
        (otlp.post(&[JSON, ("content-encoding", "br")], "{}").await, 415, "zstd"),
        (otlp.port.post("/", &[PROTOBUF], "").await, 404, "/v1/traces"),
    ];
    for (response, status, hint) in answers {
        assert_eq!(response.status(), status);
        assert!(text(&response).contains(hint), "{}", text(&response));
    }
}

#[tokio::test]
async fn other_signals_are_told_how_to_stop_and_are_not_counted() {
    let otlp = Otlp::start();
    let metrics = otlp.port.post("/v1/metrics", &[PROTOBUF], "").await;
    assert_eq!(metrics.status(), 404);
    assert!(text(&metrics).contains("OTEL_METRICS_EXPORTER=none"));
    let logs = "/opentelemetry.proto.collector.logs.v1.LogsService/Export";
    let (code, message) = raw_grpc(&otlp, logs, &[0; 5]).await.unwrap();
    assert_eq!(code, Code::Unimplemented);
    assert!(message.contains("OTEL_LOGS_EXPORTER=none"));
    assert_eq!(otlp.requests("grpc", "invalid") + otlp.requests("http_protobuf", "invalid"), 0);
}

#[tokio::test]
async fn overload_gives_the_retry_delay_wherever_senders_look() {
    let otlp = Otlp::start();
    *otlp.sink.refuse_next.lock() = Some(Refusal::Overloaded);
    let status = otlp.port.grpc().await.export(one("a")).await.unwrap_err();
    assert_eq!(status.code(), Code::Unavailable);
    assert_eq!(status.get_details_retry_info().unwrap().retry_delay, Some(Duration::from_secs(1)));
    let trailer = status.metadata().get_bin("google.rpc.retryinfo-bin").unwrap().to_bytes().unwrap();
    assert_eq!(pb::RetryInfo::decode(trailer).unwrap().retry_delay.unwrap().seconds, 1);

    *otlp.sink.refuse_next.lock() = Some(Refusal::Overloaded);
    let response = otlp.post(&[PROTOBUF], one("a").encode_to_vec()).await;
    assert_eq!(response.status(), 503);
    assert_eq!(response.headers()["retry-after"], "1");
    assert_eq!((otlp.requests("grpc", "overloaded"), otlp.requests("http_protobuf", "overloaded")), (1, 1));
}

/// Sends bytes that no gRPC library would, and returns the error, if there is one.
async fn raw_grpc(otlp: &Otlp, path: &str, body: &[u8]) -> Option<(Code, String)> {
    let stream = TokioIo::new(otlp.port.connect().await);
    let (mut sender, connection) = hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    let request = http::Request::post(format!("http://localhost{path}")).header("content-type", "application/grpc");
    let response = sender.send_request(request.body(Full::new(Bytes::copy_from_slice(body))).unwrap()).await.unwrap();
    Status::from_header_map(response.headers()).map(|status| (status.code(), status.message().into()))
}
