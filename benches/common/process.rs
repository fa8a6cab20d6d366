//! What the kernel knows of a process.

use std::fs;

/// `USER_HZ`, which is part of Linux's interface.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn this() -> Self {
        Self(std::process::id())
    }

    /// User and system time of all threads.
    pub fn cpu_seconds(self) -> f64 {
        self.seconds_at(14)
    }

    /// The same, of the children that it has waited for.
    pub fn children_cpu_seconds(self) -> f64 {
        self.seconds_at(16)
    }

    pub fn resident_bytes(self) -> f64 {
        self.status("VmRSS").expect("the process is running") * 1024.0
    }

    /// `None` once the process has ended.
    pub fn peak_resident_bytes(self) -> Option<f64> {
        Some(self.status("VmHWM")? * 1024.0)
    }

    /// How often its threads have gone to sleep, which is how often they woke.
    pub fn wakeups(self) -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0)).unwrap();
        let ids = threads.map(|thread| thread.unwrap().file_name().to_string_lossy().parse().unwrap());
        ids.filter_map(|id| Self(id).status("voluntary_ctxt_switches")).sum()
    }

    /// Two neighbouring fields of `stat`, numbered as in proc(5).
    fn seconds_at(self, field: usize) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).unwrap();
        let from_third = stat.rsplit_once(')').unwrap().1.split_whitespace();
        from_third.skip(field - 3).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
    }

    fn status(self, key: &str) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).ok()?;
        let value = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        value.split_whitespace().next()?.parse().ok()
    }
}
