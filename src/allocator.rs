//! How the process takes memory from the system.
//!
//! Huge pages make a busy exporter a tenth quicker and an idle one 5 MiB larger, so they wait until traces need them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Beside this many bytes of traces, a few part-used huge pages do not matter.
const HUGE_PAGES_FROM: usize = 16 << 20;

static HUGE_PAGES_WAIT: AtomicBool = AtomicBool::new(false);

/// Call it before anything is allocated.
pub fn tune() {
    // Request buffers come and go many times a second. Giving their pages back each time costs a tenth of the CPU.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 5000);
    HUGE_PAGES_WAIT.store(allow_huge_pages(false), Relaxed);
}

pub(crate) fn note_open_traces(bytes: usize) {
    if bytes >= HUGE_PAGES_FROM && HUGE_PAGES_WAIT.load(Relaxed) && HUGE_PAGES_WAIT.swap(false, Relaxed) {
        allow_huge_pages(true);
    }
}

/// Returns whether that changed anything: whoever started the process may have forbidden them already.
#[cfg(target_os = "linux")]
fn allow_huge_pages(allowed: bool) -> bool {
    use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};
    transparent_huge_pages_are_disabled() == Ok(allowed) && disable_transparent_huge_pages(!allowed).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn allow_huge_pages(_: bool) -> bool {
    false
}
