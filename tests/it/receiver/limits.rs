use std::{num::NonZeroU32, sync::Arc};

use agent_latency_exporter::{net::Access, receive::Settings};
use bytesize::ByteSize;
use prost::Message;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    task::JoinSet,
};
use tonic::{Code, codec::CompressionEncoding};
use tonic_types::StatusExt;

use super::harness::*;

fn limited(limit: usize, budget: usize) -> Otlp {
    Otlp::with(Settings { max_request_size: ByteSize(limit as u64), ..Settings::default() }, budget)
}

fn head(length: usize) -> String {
    format!("POST /v1/traces HTTP/1.1\r\ncontent-type: application/x-protobuf\r\ncontent-length: {length}\r\n\r\n")
}

#[tokio::test]
async fn a_request_of_64_mib_passes_by_default() {
    let otlp = Otlp::start();
    let request = sized(64 * MIB);
    let body = request.encode_to_vec();
    assert_eq!(otlp.post(&[PROTOBUF, ("content-encoding", "zstd")], zstd(&body)).await.status(), 200);
    assert_eq!(otlp.post(&[PROTOBUF], body).await.status(), 200);
    otlp.port.grpc().await.export(request).await.unwrap();
    assert_eq!(otlp.names().len(), 3);
}

#[tokio::test]
async fn the_size_limit_is_exact_as_sent_and_after_inflating_whatever_the_budget() {
    let otlp = limited(MIB, MIB / 2);
    for (size, status) in [(MIB, 200), (MIB + 1, 413), (8 * MIB, 413)] {
        let body = sized(size).encode_to_vec();
        let bodies = [
            (("content-encoding", "gzip"), gzip(&body)),
            (("content-encoding", "zstd"), zstd(&body)),
            (("transfer-encoding", "chunked"), body.clone()),
            (("content-encoding", "identity"), body),
        ];
        for (header, body) in bodies {
            assert_eq!(otlp.post(&[PROTOBUF, header], body).await.status(), status, "{size} {header:?}");
        }
    }
    assert_eq!(otlp.requests("http_protobuf", "too_large"), 8);
}

#[tokio::test]
async fn an_oversized_grpc_request_is_not_worth_retrying() {
    let otlp = limited(MIB, 4 * MIB);
    let plain = otlp.port.grpc().await;
    for mut client in [plain.clone().send_compressed(CompressionEncoding::Gzip), plain] {
        let status = client.export(sized(MIB + 1)).await.unwrap_err();
        assert_eq!(status.code(), Code::ResourceExhausted);
        assert!(status.get_details_retry_info().is_none());
        assert!(status.message().contains("otlp.max_request_size"));
        client.export(sized(MIB)).await.unwrap();
    }
}

#[tokio::test]
async fn a_client_that_writes_everything_before_it_reads_still_gets_the_refusal() {
    let otlp = limited(MIB, 4 * MIB);
    let mut stream = otlp.port.connect().await;
    stream.write_all(head(32 * MIB).as_bytes()).await.unwrap();
    stream.write_all(&vec![0; 32 * MIB]).await.unwrap();
    let mut answer = [0; 12];
    stream.read_exact(&mut answer).await.unwrap();
    assert_eq!(&answer, b"HTTP/1.1 413");
}

#[tokio::test]
async fn a_full_budget_refuses_for_now_and_recovers() {
    let otlp = limited(MIB, 3 * MIB / 2);
    let mut client = otlp.port.grpc().await;
    let gate = otlp.sink.gate.write().await;
    let first = tokio::spawn({
        let mut client = client.clone();
        async move { client.export(sized(MIB)).await }
    });
    otlp.until_arrived(1).await;
    assert_eq!(otlp.receiver.bytes(), MIB);
    assert_eq!(client.export(sized(MIB)).await.unwrap_err().code(), Code::Unavailable);

    drop(gate);
    first.await.unwrap().unwrap();
    client.export(sized(MIB)).await.unwrap();
    assert_eq!((otlp.names().len(), otlp.receiver.bytes()), (2, 0));
}

#[tokio::test]
async fn a_crowd_of_maximal_requests_all_get_through_once_each() {
    let otlp = Arc::new(limited(MIB, 5 * MIB / 2));
    let plain = sized(MIB).encode_to_vec();
    let mut senders = JoinSet::new();
    for (encoding, body) in [("zstd", zstd(&plain)), ("identity", plain)].into_iter().cycle().take(16) {
        let otlp = otlp.clone();
        senders.spawn(async move {
            while otlp.post(&[PROTOBUF, ("content-encoding", encoding)], body.clone()).await.status() == 503 {
                assert!(otlp.receiver.bytes() <= 3 * MIB);
            }
        });
    }
    senders.join_all().await;
    assert_eq!((otlp.names().len(), otlp.receiver.bytes()), (16, 0));
}

#[tokio::test]
async fn senders_that_declare_much_and_stall_hold_little_and_are_cut_off() {
    let otlp = Otlp::start();
    let mut stalled = Vec::new();
    for _ in 0..8 {
        let mut stream = otlp.port.connect().await;
        stream.write_all((head(64 * MIB) + "\n").as_bytes()).await.unwrap();
        stalled.push(stream);
    }
    assert_eq!(otlp.post(&[PROTOBUF], one("a").encode_to_vec()).await.status(), 200);
    assert!(otlp.receiver.bytes() < MIB);

    tokio::time::pause();
    for mut stream in stalled {
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).await.unwrap();
        let answer = String::from_utf8_lossy(&answer);
        assert!(answer.starts_with("HTTP/1.1 503") && answer.contains("too slowly"), "{answer}");
    }
    assert_eq!(otlp.receiver.bytes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_connection_whose_headers_never_end_is_closed() {
    let otlp = Otlp::start();
    let mut stream = otlp.port.connect().await;
    stream.write_all(b"POST /v1/traces HTTP/1.1\r\nhost: loc").await.unwrap();
    assert_eq!(stream.read(&mut [0]).await.unwrap_or(0), 0);
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so() {
    let access = Access { max_connections: NonZeroU32::MIN, ..Access::default() };
    let otlp = Otlp::with(Settings { access, ..Settings::default() }, MIB);
    let mut first = otlp.port.grpc().await;
    first.export(one("a")).await.unwrap();

    let response = otlp.post(&[JSON], "{}").await;
    assert_eq!(response.status(), 503);
    assert!(text(&response).contains("access.max_connections"));
    assert_eq!(otlp.port.grpc().await.export(one("b")).await.unwrap_err().code(), Code::Unavailable);
    first.export(one("c")).await.unwrap();
    assert_eq!(otlp.names(), ["a", "c"]);
}
