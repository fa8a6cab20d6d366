//! The binary, run as users run it.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use agent_latency_exporter::forward::client_builder;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, trace_service_client::TraceServiceClient,
};
use prost::Message;
use serde_json::Value;

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_agent-latency-exporter"))
}

pub fn report(files: &[impl AsRef<Path>]) -> Value {
    let output = command().args(["report", "--format", "json"]).args(files.iter().map(AsRef::as_ref)).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub struct Exporter {
    child: Child,
    client: reqwest::Client,
    pub grpc: String,
    pub http: String,
    pub web: String,
}

impl Exporter {
    /// `settings` are environment variables without their prefix.
    pub fn start(storage: &Path, settings: &[(&str, &str)]) -> Self {
        let mut command = command();
        for flag in ["--otlp.grpc-address", "--otlp.http-address", "--web.listen-address"] {
            command.args([flag, "127.0.0.1:0"]);
        }
        for (name, value) in [("TRACES__SETTLE", "300ms")].iter().chain(settings) {
            command.env(format!("AGENT_LATENCY_{name}"), value);
        }
        let mut child = command.arg("--storage.path").arg(storage).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok)
            .inspect(|line| eprintln!("{line}"));
        let line = log.find(|line| line.contains("listening")).expect("the exporter starts");
        std::thread::spawn(|| log.count());
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name)).unwrap().to_owned();
        let (grpc, http) = (format!("http://{}", field("otlp_grpc=")), format!("http://{}", field("otlp_http=")));
        Self { child, client: client_builder().no_proxy().build().unwrap(), grpc, http, web: field("web=") }
    }

    /// Returns the status.
    pub async fn try_post(&self, content_type: &str, body: Vec<u8>) -> u16 {
        let request = self.client.post(format!("{}/v1/traces", self.http)).header("content-type", content_type);
        request.body(body).send().await.unwrap().status().as_u16()
    }

    pub async fn post(&self, protobuf: Vec<u8>) {
        assert_eq!(self.try_post("application/x-protobuf", protobuf).await, 200);
    }

    pub async fn post_json(&self, json: Vec<u8>) {
        assert_eq!(self.try_post("application/json", json).await, 200);
    }

    pub async fn export_over_grpc(&self, protobuf: &[u8]) {
        let channel = tonic::transport::Channel::from_shared(self.grpc.clone()).unwrap().connect().await.unwrap();
        TraceServiceClient::new(channel).export(ExportTraceServiceRequest::decode(protobuf).unwrap()).await.unwrap();
    }

    pub async fn get(&self, path: &str) -> Option<String> {
        let response = self.client.get(format!("{}{path}", self.web)).send().await.unwrap();
        response.error_for_status().ok()?.text().await.ok()
    }

    pub async fn scrape_as_prometheus(&self) {
        let request =
            self.client.get(format!("{}/metrics", self.web)).header("x-prometheus-scrape-timeout-seconds", "10");
        request.send().await.unwrap().error_for_status().unwrap();
    }

    pub async fn scrape(&self) -> Scrape {
        Scrape(self.get("/metrics").await.unwrap())
    }

    /// The first scrape of which `is_ready` holds.
    pub async fn scrape_until(&self, is_ready: impl Fn(&Scrape) -> bool) -> Scrape {
        eventually(async || Some(self.scrape().await).filter(&is_ready)).await
    }

    /// A scrape that has every turn of the spans sent so far.
    pub async fn settled(&self) -> Scrape {
        self.scrape_until(|scrape| scrape.sum("agent_exporter_open_spans", "") == 0.0).await;
        // A scrape reads the turns before it reads the account of spans.
        self.scrape().await
    }

    /// What the API says about a trace, once the history has it.
    pub async fn trace(&self, id: &str) -> Value {
        serde_json::from_str(&eventually(async || self.get(&format!("/api/v1/traces/{id}")).await).await).unwrap()
    }

    pub fn terminate(mut self) {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
        assert!(self.child.wait().unwrap().success());
    }
}

/// As `kill -9`.
impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The limit only keeps a failing test from hanging.
pub async fn eventually<T>(attempt: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(result) = attempt().await {
            return result;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never happened");
}

pub struct Scrape(pub String);

impl Scrape {
    /// Of the series of one name that have all of `labels`, written as `key=value` with spaces between.
    pub fn sum(&self, name: &str, labels: &str) -> f64 {
        let has_labels = |series: &str| {
            labels.split_whitespace().all(|label| series.contains(&format!("{}\"", label.replace('=', "=\""))))
        };
        let samples = self.0.lines().filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '));
        let wanted = samples.filter(|(series, _)| (series.is_empty() || series.starts_with('{')) && has_labels(series));
        wanted.map(|(_, value)| value.parse::<f64>().unwrap()).sum()
    }
}
