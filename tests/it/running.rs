//! A running exporter through restarts and overload.

use std::{fs, path::Path, time::SystemTime};

use crate::support::{
    exporter::{Exporter, Scrape, eventually},
    spans::{Built, EPOCH, agent, chat, in_trace, request, tool, whole_turn},
};

fn now() -> u64 {
    (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64 - EPOCH) / 1_000_000
}

fn first_half(start: u64) -> [Built; 1] {
    [chat(2, 1, start, start + 1000)]
}

fn second_half(start: u64) -> [Built; 2] {
    [tool(3, 1, "x", start + 1000, start + 60_000), agent(1, 0, "a", start, start + 60_000)]
}

fn assert_every_span_is_accounted_for(scrape: &Scrape) {
    let accounted = scrape.sum("agent_exporter_spans_total", "") + scrape.sum("agent_exporter_open_spans", "");
    assert_eq!(scrape.sum("agent_exporter_spans_received_total", ""), accounted);
}

async fn assert_one_whole_turn(exporter: &Exporter) {
    let scrape = exporter.settled().await;
    assert_eq!(scrape.sum("agent_turns_total", ""), 1.0);
    assert_eq!(scrape.sum("agent_critical_path_seconds_total", "phase=inference model=model-a"), 1.0);
    assert_eq!(scrape.sum("agent_critical_path_seconds_total", "step_type=unaccounted"), 0.0);
    assert_every_span_is_accounted_for(&scrape);
}

#[tokio::test]
async fn a_turn_under_way_outlasts_a_clean_restart_and_counts_once() {
    let storage = tempfile::tempdir().unwrap();
    let before = Exporter::start(storage.path(), &[]);
    let start = now() + 1;
    before.post(request(&first_half(start))).await;
    before.terminate();

    let after = Exporter::start(storage.path(), &[]);
    after.post(request(&second_half(start))).await;
    assert_one_whole_turn(&after).await;
    after.terminate();

    let again = Exporter::start(storage.path(), &[]);
    again.post(request(&second_half(start))).await;
    let scrape = again.settled().await;
    assert_eq!(
        (scrape.sum("agent_turns_total", ""), scrape.sum("agent_exporter_spans_total", "outcome=duplicate")),
        (0.0, 2.0)
    );
}

#[tokio::test]
async fn a_turn_that_no_scrape_had_shown_is_counted_by_the_next_run() {
    for is_held in [false, true] {
        let storage = tempfile::tempdir().unwrap();
        let before = Exporter::start(storage.path(), &[]);
        before.post(request(&[agent(1, 0, "seen", 0, 1000).trace(2)])).await;
        before.settled().await;
        // Enough to show its series at zero, and then release it.
        for _ in 0..6 {
            before.scrape_as_prometheus().await;
        }
        before.post(request(&[&first_half(0)[..], &second_half(0)].concat())).await;
        before.settled().await;
        if is_held {
            before.scrape_as_prometheus().await;
        }
        before.terminate();
        Exporter::start(storage.path(), &[]).terminate();

        let after = Exporter::start(storage.path(), &[]);
        after.post(request(&second_half(0))).await;
        assert_one_whole_turn(&after).await;
        after.terminate();
        let stored = Exporter::start(storage.path(), &[]).trace("1").await;
        assert_eq!(stored["turns"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_turn_under_way_at_a_crash_is_incomplete() {
    let storage = tempfile::tempdir().unwrap();
    let before = Exporter::start(storage.path(), &[]);
    let start = now();
    before.post(request(&first_half(start))).await;
    let end = now() + 1;
    drop(before);

    // One ended before the restart, and its root was sent again until somebody answered.
    let after = Exporter::start(storage.path(), &[]);
    after.post(request(&[&second_half(start)[..], &[agent(1, 0, "a", start, end).trace(2)]].concat())).await;
    let scrape = after.settled().await;
    assert_eq!((scrape.sum("agent_turns_total", "status=incomplete"), scrape.sum("agent_steps_total", "")), (2.0, 1.0));
    assert_eq!(scrape.sum("agent_critical_path_seconds_total", ""), 0.0);
}

#[tokio::test]
async fn a_second_exporter_in_one_folder_leaves_the_saved_traces_alone() {
    let storage = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| Exporter::start(storage.path(), &[]));
    first.post(request(&first_half(0))).await;
    first.terminate();
    second.terminate();
    let after = Exporter::start(storage.path(), &[]);
    after.post(request(&second_half(0))).await;
    assert_one_whole_turn(&after).await;
}

/// The sample is `first_half(0)`, as an exporter saved it.
#[tokio::test]
async fn traces_saved_in_format_1_are_resumed() {
    let storage = tempfile::tempdir().unwrap();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/open-traces-v1");
    fs::copy(sample, storage.path().join("open-traces")).unwrap();
    let exporter = Exporter::start(storage.path(), &[]);
    exporter.post(request(&second_half(0))).await;
    assert_one_whole_turn(&exporter).await;
    assert_eq!(exporter.scrape().await.sum("agent_tokens_total", ""), 1100.0);
}

/// The sample is `first_half(0)` and a turn that no scrape had shown, as an exporter saved them.
#[tokio::test]
async fn traces_and_counts_saved_in_format_2_are_resumed() {
    let storage = tempfile::tempdir().unwrap();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/open-traces-v2");
    fs::copy(sample, storage.path().join("open-traces")).unwrap();
    let exporter = Exporter::start(storage.path(), &[("TRACES__TRUST_START", "true")]);
    exporter.post(request(&[&second_half(0)[..], &in_trace(2, "bank", whole_turn(10, 0, 0, 3000))].concat())).await;
    let scrape = exporter.settled().await;
    assert_eq!(scrape.sum("agent_turn_duration_seconds_sum", "service_name=shop"), 60.0);
    assert_eq!(scrape.sum("agent_turn_duration_seconds_sum", "service_name=bank"), 3.0);
    assert_eq!(scrape.sum("agent_tokens_total", ""), 3300.0);
}

#[tokio::test]
async fn spans_count_once_while_a_dead_backend_has_their_sender_try_again() {
    for (retry_for, last_status) in [("1h", 503), ("1ms", 200)] {
        let (storage, silent) = (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let endpoint = format!("http://{}", silent.local_addr().unwrap());
        let settings =
            [("FORWARD__ENDPOINT", &*endpoint), ("FORWARD__TIMEOUT", "1s"), ("FORWARD__RETRY_FOR", retry_for)];
        let exporter = Exporter::start(storage.path(), &[&settings[..], &[("MEMORY__BUDGET", "32MiB")]].concat());
        let wordy = |trace| {
            let mut spans = in_trace(trace, "shop", whole_turn(10, 0, 0, 3000));
            spans[0] = spans[0].clone().with("gen_ai.input.messages", "word ".repeat(100_000));
            request(&spans)
        };
        for trace in (1..=10).chain(1..=10) {
            exporter.try_post("application/x-protobuf", wordy(trace)).await;
        }
        // Whether the backend has been given up on shows only in a request for which the queue has no room.
        let twice = async || {
            [
                exporter.try_post("application/x-protobuf", wordy(1)).await,
                exporter.try_post("application/x-protobuf", wordy(2)).await,
            ]
        };
        eventually(async || (twice().await == [last_status; 2]).then_some(())).await;
        let scrape = exporter.settled().await;
        assert_eq!(
            (scrape.sum("agent_turns_total", "status=ok"), scrape.sum("agent_tokens_total", "")),
            (10.0, 22_000.0)
        );
    }
}

#[tokio::test]
async fn an_unreadable_saved_file_is_set_aside() {
    let storage = tempfile::tempdir().unwrap();
    fs::write(storage.path().join("open-traces"), "ALEtrace\x7f").unwrap();
    let exporter = Exporter::start(storage.path(), &[]);
    let start = now() + 1;
    exporter.post(request(&[&first_half(start)[..], &second_half(start)].concat())).await;
    assert_one_whole_turn(&exporter).await;
    assert_eq!(fs::read(storage.path().join("open-traces.unreadable")).unwrap(), b"ALEtrace\x7f");
}

fn calls(batch: u128, parent: u64) -> Vec<u8> {
    request(&(1..=2000).map(|trace| chat(2, parent, 0, 1000).trace(batch * 2000 + trace)).collect::<Vec<_>>())
}

#[tokio::test]
async fn overload_is_refused_and_what_was_acknowledged_is_kept() {
    let storage = tempfile::tempdir().unwrap();
    let full = Exporter::start(storage.path(), &[("MEMORY__BUDGET", "32MiB"), ("TRACES__SETTLE", "1h")]);
    let mut accepted = 0;
    let refusal = loop {
        match full.try_post("application/x-protobuf", calls(accepted, 0)).await {
            200 if accepted < 100 => accepted += 1,
            status => break status,
        }
    };
    assert_eq!(refusal, 503);
    full.terminate();

    let scrape = Exporter::start(storage.path(), &[]).settled().await;
    assert_eq!(scrape.sum("agent_steps_total", ""), accepted as f64 * 2000.0);
    assert_every_span_is_accounted_for(&scrape);
}

#[tokio::test]
async fn traces_without_roots_cannot_fill_the_budget_for_good() {
    let storage = tempfile::tempdir().unwrap();
    let exporter = Exporter::start(storage.path(), &[("MEMORY__BUDGET", "32MiB")]);
    for batch in 0..30 {
        while exporter.try_post("application/x-protobuf", calls(batch, 1)).await == 503 {}
    }
    let scrape = exporter
        .scrape_until(|scrape| {
            scrape.sum("agent_steps_total", "") + scrape.sum("agent_exporter_open_spans", "") == 60_000.0
        })
        .await;
    let evicted = scrape.sum("agent_exporter_traces_closed_total", "reason=evicted");
    assert!(evicted > 0.0 && scrape.sum("agent_exporter_memory_bytes", "") < 32.0 * 1024.0 * 1024.0);
    assert_every_span_is_accounted_for(&scrape);
}

#[tokio::test]
async fn a_malformed_span_and_a_huge_one_leave_their_batch_whole() {
    let storage = tempfile::tempdir().unwrap();
    let exporter = Exporter::start(storage.path(), &[]);
    let [call] = first_half(0).map(|call| call.with("gen_ai.input.messages", "word ".repeat(4 << 20)));
    exporter.post(request(&[&[call, tool(0, 1, "no id", 0, 1)][..], &second_half(0)].concat())).await;
    assert_one_whole_turn(&exporter).await;
    assert_eq!(exporter.scrape().await.sum("agent_exporter_spans_total", "outcome=invalid"), 1.0);
}

#[tokio::test]
async fn absurd_values_reach_no_counter() {
    let storage = tempfile::tempdir().unwrap();
    let exporter = Exporter::start(storage.path(), &[]);
    let greedy = chat(4, 1, 0, 0).tokens(i64::MAX, 1 << 40).with("cost_usd", f64::NAN).with("retry_count", 1e18);
    let endless = agent(1, 0, "a", 0, 1 << 42).trace(2);
    exporter.post(request(&[&first_half(0)[..], &second_half(0), &[greedy, endless]].concat())).await;
    let scrape = exporter.settled().await;
    assert_eq!(scrape.sum("agent_turns_total", "status=incomplete"), 1.0);
    assert_eq!(scrape.sum("agent_turn_duration_seconds_sum", ""), 60.0);
    assert_eq!((scrape.sum("agent_tokens_total", ""), scrape.sum("agent_step_retries_total", "")), (1100.0, 0.0));
    assert!(!scrape.0.contains("NaN") && !scrape.0.contains("agent_cost_usd_total{"));
}
