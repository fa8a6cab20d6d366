//! Measures the exporter beside the OpenTelemetry Collector, and prints Markdown tables.

#[path = "../common/mod.rs"]
mod common;
mod report;
mod resources;
mod throughput;
mod traffic;

use std::{fs, path::PathBuf, process::Command};

use clap::Parser;
use common::{Subject, server::Server};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench collector --")]
struct Bench {
    /// Run only the rows whose names start with one of these
    rows: Vec<String>,
    /// Print the names of the rows
    #[arg(long)]
    list: bool,
    /// Multiplies the size of each load. Under 1, runs are quicker and figures rougher
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Leave the Collector out
    #[arg(long)]
    alone: bool,
    /// The Collector to measure, instead of building one with Go
    #[arg(long, value_name = "FILE")]
    collector: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
}

impl Bench {
    fn wants(&self, row: &str) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|wanted| row.starts_with(wanted))
    }

    fn scaled(&self, size: u64) -> u64 {
        (size as f64 * self.scale).ceil() as u64
    }

    async fn exporter(&self, settings: &[(&str, &str)]) -> Server {
        Server::exporter(&self.subject.exporter, settings).await
    }

    async fn collector(&self, processors: &str) -> Option<Server> {
        if self.alone {
            return None;
        }
        let program = self.collector.clone().unwrap_or_else(|| {
            let built = Command::new(format!("{ROOT}/tests/peers/build.sh")).arg("otelcol").status();
            assert!(built.unwrap().success(), "building the Collector needs Go; or pass --collector or --alone");
            format!("{ROOT}/target/peers/otelcol").into()
        });
        let server = Server::start(&program, |command, ports, _| {
            command.arg(format!("--config={ROOT}/benches/collector/otelcol.yaml"));
            let addresses = [("GRPC_ADDRESS", ports.grpc), ("HTTP_ADDRESS", ports.http), ("WEB_ADDRESS", ports.web)];
            command.envs(addresses.map(|(name, address)| (name, address.to_string())));
            // The memory limiter's manual advises 80% of its limit.
            command.env("GOMEMLIMIT", "6553MiB").env("PROCESSORS", processors);
        });
        Some(server.await)
    }
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n{}|", columns.join(" | "), "|---".repeat(columns.len()));
}

fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

/// A figure that may not have been measured.
fn cell(figure: Option<f64>, show: impl Fn(f64) -> String) -> String {
    figure.map_or_else(|| "–".into(), show)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let bench = Bench::parse();
    if !bench.subject.bench {
        return;
    }
    let names = throughput::ROWS.iter().map(|row| row.name).chain(resources::ROWS).chain(report::ROWS);
    let names: Vec<_> = names.filter(|name| bench.wants(name)).collect();
    assert!(!names.is_empty(), "no row has such a name: see --list");
    if bench.list {
        return println!("{}", names.join("\n"));
    }
    let cpus = fs::read_to_string("/proc/cpuinfo").expect("the benchmark needs Linux");
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().unwrap();
    println!("{}, {cores} cores, scale {}", model.map_or(std::env::consts::ARCH, |(_, name)| name), bench.scale);

    throughput::run(&bench).await;
    if resources::ROWS.iter().chain(&report::ROWS).any(|name| bench.wants(name)) {
        heading(&["Row", "Measure", "Exporter", "Collector", "Target"]);
        resources::run(&bench).await;
        report::run(&bench);
    }
}
