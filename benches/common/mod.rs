//! What the benchmark and the soak share. Both read `/proc`, so they need Linux.
#![allow(dead_code, reason = "each program uses a part")]

pub mod client;
pub mod load;
pub mod process;
pub mod recording;
pub mod server;

use std::path::PathBuf;

pub const MIB: f64 = (1 << 20) as f64;

#[derive(clap::Args)]
pub struct Subject {
    /// The exporter to measure, if not the one just built
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_agent-latency-exporter"))]
    #[arg(hide_default_value = true)]
    pub exporter: PathBuf,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    pub bench: bool,
}
