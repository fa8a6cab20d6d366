//! Spans per CPU-second of each server, from the first byte until every span is in its metrics.

use std::{hint::black_box, time::Duration};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;

use crate::{
    Bench, cell,
    common::{
        client::Wire::{self, Grpc, GrpcGzip, Json, Protobuf},
        process::Process,
        recording::Shape::{self, Large, Lean, Prompts},
        server::Server,
    },
    heading, row,
    traffic::Traffic,
};

/// Twice the settle time, so that traces close while others arrive and never have to close early for room.
const PERIOD: Duration = Duration::from_secs(20);

pub struct Row {
    pub name: &'static str,
    wire: Wire,
    shape: Shape,
    batch: u64,
    /// Enough for about half a CPU-second of the exporter's, since the kernel counts in hundredths.
    spans: u64,
    /// Times the Collector.
    target: Option<u32>,
}

const fn load(name: &'static str, wire: Wire, shape: Shape, batch: u64, spans: u64, target: Option<u32>) -> Row {
    Row { name, wire, shape, batch, spans, target }
}

pub const ROWS: [Row; 12] = [
    load("grpc-lean", Grpc, Lean, 512, 1_000_000, Some(10)),
    load("grpc-prompts", Grpc, Prompts, 512, 300_000, Some(10)),
    load("http-lean", Protobuf, Lean, 512, 1_000_000, Some(10)),
    load("http-prompts", Protobuf, Prompts, 512, 300_000, Some(10)),
    load("batch-8192", Grpc, Lean, 8192, 1_000_000, None),
    load("gzip-lean", GrpcGzip, Lean, 512, 600_000, Some(2)),
    load("gzip-prompts", GrpcGzip, Prompts, 512, 200_000, Some(2)),
    load("json-lean", Json, Lean, 512, 400_000, Some(2)),
    load("json-prompts", Json, Prompts, 512, 150_000, Some(2)),
    load("single-grpc", Grpc, Lean, 1, 60_000, Some(2)),
    load("single-http", Protobuf, Lean, 1, 60_000, Some(2)),
    load("large", Grpc, Large, 64, 15_000, Some(2)),
];

pub async fn run(bench: &Bench) {
    for (index, load) in ROWS.iter().filter(|row| bench.wants(row.name)).enumerate() {
        if index == 0 {
            let servers = ["Exporter, spans per CPU-second", "ns per span", "Collector, spans per CPU-second"];
            let ratios = ["Times the Collector", "Target", "prost's decode alone, ns per span", "Exporter ÷ prost"];
            heading(&[&["Row", "Load", "Bytes per span"][..], &servers, &ratios].concat());
        }
        measure(bench, load).await;
    }
}

async fn measure(bench: &Bench, load: &Row) {
    let period = PERIOD.mul_f64(bench.scale);
    // Turns of several seconds arrive within moments of the start, which would otherwise count as incomplete.
    let server = bench.exporter(&[("AGENT_LATENCY_TRACES__TRUST_START", "true")]).await;
    let mut plain = Vec::new();
    let traffic = Traffic::new(load.shape, load.wire, load.batch, bench.scaled(load.spans), |protobuf| {
        if let Grpc | Protobuf = load.wire {
            plain.push(protobuf.to_vec());
        }
    });
    let spans = traffic.totals.spans as f64;
    let prost = (!plain.is_empty()).then(|| decode_seconds(plain));
    let exporter = exporter_seconds(server, &traffic, period).await;
    let collector = match bench.collector("[memory_limiter]").await {
        Some(server) => Some(collector_seconds(server, &traffic, period).await),
        None => None,
    };
    let rate = |seconds| format!("{:.0}", spans / seconds);
    let nanos = |seconds| format!("{:.0}", seconds * 1e9 / spans);
    row(&[
        load.name,
        &format!("{}, {}, batches of {}", load.wire, load.shape, load.batch),
        &format!("{:.0}", traffic.protobuf_bytes as f64 / spans),
        &rate(exporter),
        &nanos(exporter),
        &cell(collector, rate),
        &cell(collector, |collector| format!("{:.1}", collector / exporter)),
        &cell(load.target.map(f64::from), |target| target.to_string()),
        &cell(prost, nanos),
        &cell(prost, |prost| format!("{:.2}", exporter / prost)),
    ]);
}

async fn exporter_seconds(server: Server, traffic: &Traffic, period: Duration) -> f64 {
    let before = server.process().cpu_seconds();
    traffic.send(&server, period).await;
    let scrape = server.exporter_settled().await;
    let seconds = server.process().cpu_seconds() - before;
    assert_eq!(scrape.sum("agent_exporter_spans_total", r#"outcome="analysed""#), traffic.totals.spans, "spans");
    assert_eq!(scrape.sum("agent_turns_total", r#"status="incomplete""#), 0, "incomplete turns");
    assert_eq!(scrape.sum("agent_turns_total", ""), traffic.totals.turns, "turns");
    seconds
}

async fn collector_seconds(server: Server, traffic: &Traffic, period: Duration) -> f64 {
    const CALLS: &str = "traces_span_metrics_calls_total";
    let before = server.process().cpu_seconds();
    traffic.send(&server, period).await;
    let counted = server.scrape_until("every span is counted", |scrape| scrape.sum(CALLS, "") >= traffic.totals.spans);
    assert_eq!(counted.await.sum(CALLS, ""), traffic.totals.spans, "the Collector's spans");
    server.process().cpu_seconds() - before
}

/// With the system's allocator, and freeing included.
fn decode_seconds(requests: Vec<Vec<u8>>) -> f64 {
    let before = Process::this().cpu_seconds();
    for request in &requests {
        black_box(ExportTraceServiceRequest::decode(&request[..]).unwrap());
    }
    Process::this().cpu_seconds() - before
}
