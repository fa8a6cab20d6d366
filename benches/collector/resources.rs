//! Memory per open span, the cost of doing nothing, scraping under load, and forwarding.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{
    Bench, cell,
    common::{
        MIB,
        client::{Client, Wire},
        load::{Faults, Sender},
        recording::{Recording, Shape},
        server::Server,
    },
    row,
    traffic::Traffic,
};

pub const ROWS: [&str; 6] = ["memory-lean", "memory-prompts", "idle", "scrape", "forward-lean", "forward-prompts"];
/// For a server to finish starting, and for its allocator to give back what is free.
const REST: Duration = Duration::from_secs(3);
const SAMPLES: usize = 100_000;

pub async fn run(bench: &Bench) {
    for name in ROWS.into_iter().filter(|name| bench.wants(name)) {
        match name {
            "memory-lean" => memory(bench, name, Shape::Lean).await,
            "memory-prompts" => memory(bench, name, Shape::Prompts).await,
            "forward-lean" => forward(bench, name, Shape::Lean, 400_000).await,
            "forward-prompts" => forward(bench, name, Shape::Prompts, 100_000).await,
            "idle" => idle(bench, name).await,
            _ => scrape(bench, name).await,
        }
    }
}

async fn memory(bench: &Bench, name: &str, shape: Shape) {
    let server = bench.exporter(&[("AGENT_LATENCY_TRACES__SETTLE", "10m")]).await;
    let traffic = Traffic::new(shape, Wire::Grpc, 512, bench.scaled(400_000), |_| {});
    let growth = async |server: &Server| {
        sleep(REST).await;
        let before = server.process().resident_bytes();
        traffic.send(server, Duration::from_secs(5).mul_f64(bench.scale)).await;
        sleep(REST).await;
        (server.process().resident_bytes() - before) / traffic.totals.spans as f64
    };
    let exporter = growth(&server).await;
    assert_eq!(server.scrape().await.sum("agent_exporter_open_spans", ""), traffic.totals.spans, "open spans");
    drop(server);
    let mut collector = None;
    if let Some(server) = bench.collector("[memory_limiter, groupbytrace]").await {
        collector = Some(growth(&server).await);
        assert_eq!(server.scrape().await.sum("traces_span_metrics_calls_total", ""), 0, "spans that were let go");
    }
    row(&[
        name,
        &format!("Resident bytes per open span, {shape}"),
        &format!("{exporter:.0}"),
        &cell(collector, |collector| format!("{collector:.0}, {:.1} times as many", collector / exporter)),
        "200; a tenth of groupbytrace's",
    ]);
}

/// A second exporter is the backend, and counts what arrives.
async fn forward(bench: &Bench, name: &str, shape: Shape, spans: u64) {
    let backend = bench.exporter(&[]).await;
    let server =
        bench.exporter(&[("AGENT_LATENCY_FORWARD__ENDPOINT", &format!("http://{}", backend.ports.http))]).await;
    let traffic = Traffic::new(shape, Wire::Grpc, 512, bench.scaled(spans), |_| {});
    let (before, spans) = (server.process().cpu_seconds(), traffic.totals.spans);
    traffic.send(&server, Duration::from_secs(20).mul_f64(bench.scale)).await;
    backend
        .scrape_until("every span arrives", |scrape| scrape.sum("agent_exporter_spans_received_total", "") == spans)
        .await;
    let rate = spans as f64 / (server.process().cpu_seconds() - before);
    row(&[name, &format!("Spans per CPU-second, {shape}, forwarded with gzip"), &format!("{rate:.0}"), "–", "–"]);
}

async fn idle(bench: &Bench, name: &str) {
    let period = Duration::from_secs(30).mul_f64(bench.scale);
    let watch = async |server: Option<Server>| {
        let Some(server) = &server else { return "–".into() };
        let process = server.process();
        sleep(REST).await;
        let before = (process.cpu_seconds(), process.wakeups());
        sleep(period).await;
        let (cpu, wakeups) = (process.cpu_seconds() - before.0, process.wakeups() - before.1);
        format!("{:.1} MiB, {cpu:.2} CPU-seconds, {wakeups} wake-ups", process.resident_bytes() / MIB)
    };
    let (exporter, collector) = (bench.exporter(&[]).await, bench.collector("[memory_limiter]").await);
    let (exporter, collector) = tokio::join!(watch(Some(exporter)), watch(collector));
    row(&[name, &format!("Idle for {period:.0?}"), &exporter, &collector, "15 MiB; no polling"]);
}

async fn scrape(bench: &Bench, name: &str) {
    let server = bench.exporter(&[("AGENT_LATENCY_TRACES__SETTLE", "1s")]).await;
    let samples = add_services(&server).await;
    let period = Duration::from_secs(10).mul_f64(bench.scale);
    let traffic = Traffic::new(Shape::Lean, Wire::Grpc, 512, bench.scaled(500_000), |_| {});
    let mut times = Vec::new();
    let scraping = async {
        loop {
            let began = Instant::now();
            server.scrape().await;
            times.push(began.elapsed());
            sleep(Duration::from_millis(250)).await;
        }
    };
    let delivery = tokio::select! {
        delivery = traffic.send(&server, period) => delivery,
        never = scraping => never,
    };
    assert_eq!(delivery.refusals, 0, "refused exports");
    times.sort();
    let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
    let rate = traffic.totals.spans as f64 / period.as_secs_f64();
    row(&[
        name,
        &format!("Scrape of {samples} samples at {rate:.0} spans a second"),
        &format!("median {median:.0?}, slowest {slowest:.0?}; slowest export {:.0?}", delivery.slowest),
        "–",
        "100 ms; no stall in ingest",
    ]);
}

/// Sends turns of ever more services until a scrape is large enough, and returns its size.
async fn add_services(server: &Server) -> usize {
    let mut client = Client::connect(server.ports, Wire::Grpc).await;
    let (mut services, mut wanted, mut samples) = (0, 6, 0);
    while samples < SAMPLES {
        for number in services..wanted {
            let mut recording = Recording::of(Shape::Lean, number);
            recording.rename_service(format!("service-{number}"));
            let batch = Sender::new(recording, !(number as u64), 10, Faults::default()).batch(512).unwrap();
            client.export(&Wire::Grpc.encode(batch.protobuf)).await;
        }
        let now = server.exporter_settled().await.samples().count();
        assert!(now > samples, "the limits on series stop a scrape at {now} samples");
        (services, wanted, samples) = (wanted, wanted * SAMPLES / now + 1, now);
    }
    samples
}
