#![no_main]

libfuzzer_sys::fuzz_target!(|request: &[u8]| {
    let _ = agent_latency_exporter_fuzz::walk(request);
});
