use mimalloc::{MiMalloc, option_set, sys};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> std::process::ExitCode {
    // Request buffers come and go many times a second. Giving their pages back each time costs a tenth of the CPU, and
    // keeping them for longer than this adds to the peak.
    option_set(sys::mi_option_purge_delay, 2000);
    option_set(sys::mi_option_arena_purge_mult, 1);
    // A thread that frees part of a full page would take that page back, and keep it for as long as it then sleeps.
    option_set(sys::mi_option_page_reclaim_on_free, -1);
    agent_latency_exporter::cli::main()
}
