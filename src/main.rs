#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Request buffers come and go many times a second. Giving their pages back each time costs a tenth of the CPU.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 5000);
    agent_latency_exporter::cli::main()
}
