//! `serve` and `demo`.

use std::time::Duration;

use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::Failure;
use crate::{
    config::{self, Config, Flags},
    demo, memory,
    server::Prepared,
};

pub fn run(flags: &Flags, demo: Option<demo::Options>) -> Result<(), Failure> {
    let mut defaults = Config::default();
    if demo.is_some() {
        defaults.traces.settle = Duration::from_secs(1);
    }
    let mut config = config::load(defaults, flags)?;
    config.traces.trust_start |= demo.is_some();
    // Settings made for a real exporter must not put simulated turns in its history.
    let scratch = (demo.is_some() && flags.storage_path.is_none()).then(tempfile::tempdir).transpose()?;
    if let Some(scratch) = &scratch {
        config.storage.path = scratch.path().into();
    }
    let is_forwarding = config.forward.is_on();
    let prepared = Prepared::new(config)?;
    // One core is left to the threads that close traces. A spare worker would only be woken to find nothing to do.
    let runtime = || Builder::new_multi_thread().worker_threads((memory::cores() - 1).max(1)).enable_all().build();
    let ingest = runtime()?;
    // Compressing for the backend takes milliseconds at a time, for which no sender should wait.
    let forward = is_forwarding.then(runtime).transpose()?;
    Builder::new_current_thread().enable_all().build()?.block_on(async {
        let shutdown = CancellationToken::new();
        let signalled = signal()?;
        let server = prepared.start(ingest.handle().clone(), forward.as_ref().unwrap_or(&ingest).handle())?;
        let stop = shutdown.clone();
        tokio::spawn(async move {
            signalled.await;
            tracing::info!("stopping");
            stop.cancel();
        });
        let (otlp, web) = (server.grpc_address(), server.web_url());
        let simulate = async {
            let Some(options) = demo else { return Ok(()) };
            println!("Simulated agents are running.\n  Turns:    {web}/\n  Metrics:  {web}/metrics");
            let _stop_with_it = shutdown.clone().drop_guard();
            demo::run(options, otlp, shutdown.clone()).await
        };
        Ok(tokio::join!(server.run(shutdown.clone()), simulate).1?)
    })
}

/// Listens from now on, so that a signal during the start is not fatal.
#[cfg(unix)]
fn signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
