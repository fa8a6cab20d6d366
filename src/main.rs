#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    agent_latency_exporter::allocator::tune();
    agent_latency_exporter::cli::main()
}
