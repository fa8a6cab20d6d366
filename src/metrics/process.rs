//! The standard `process_*` metrics, as Linux reports them.

use procfs::{
    ProcResult,
    process::{LimitValue, Process},
};
use prometheus_client::{
    metrics::{counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

/// Registers the values of this moment.
pub fn register(registry: &mut Registry) -> ProcResult<()> {
    let process = Process::myself()?;
    let (stat, ticks) = (process.stat()?, procfs::ticks_per_second() as f64);
    let cpu = ConstCounter::new((stat.utime + stat.stime) as f64 / ticks);
    registry.register("process_cpu_seconds", "User and system CPU time", cpu);

    let mut gauge = |name: &str, help: &str, value: f64| registry.register(name, help, ConstGauge::new(value));
    let started = procfs::boot_time_secs()? as f64 + stat.starttime as f64 / ticks;
    gauge("process_start_time_seconds", "When the process started, since the Unix epoch", started);
    gauge("process_resident_memory_bytes", "Resident memory", (stat.rss * procfs::page_size()) as f64);
    gauge("process_virtual_memory_bytes", "Virtual memory", stat.vsize as f64);
    gauge("process_threads", "Threads", stat.num_threads as f64);
    gauge("process_open_fds", "Open file descriptors", process.fd_count()? as f64);
    if let LimitValue::Value(limit) = process.limits()?.max_open_files.soft_limit {
        gauge("process_max_fds", "The limit on open file descriptors", limit as f64);
    }
    Ok(())
}
