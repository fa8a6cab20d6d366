//! Overloads the exporter with faulty traffic, and checks that its memory stays flat and its totals exact.

#[path = "../common/mod.rs"]
mod common;
mod senders;

use std::{process::ExitCode, time::Duration};

use clap::Parser;
use common::{
    MIB, Subject,
    client::{Client, Wire},
    load::{Faults, Sender},
    recording::{Recording, Shape},
    server::{Scrape, Server},
};
use humantime_serde::re::humantime;
use senders::Sent;
use tokio::time::{Instant, sleep};

/// The exporter's default: each span is open for at least this long.
const SETTLE: Duration = Duration::from_secs(10);
const OVERLOAD: f64 = 3.0;
/// Higher, because the rate falls off while the senders finish.
const AIM: f64 = 3.3;
/// By how much the last third's peak may exceed the middle third's.
const FLATNESS: f64 = 1.05;
const SCRAPE_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench soak --")]
struct Soak {
    /// How long to send. Memory takes about half a minute to fill
    #[arg(default_value = "10m", value_parser = humantime::parse_duration)]
    duration: Duration,
    #[command(flatten)]
    subject: Subject,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let soak = Soak::parse();
    if !soak.subject.bench {
        return ExitCode::SUCCESS;
    }
    let room = room_for_spans(&soak.subject).await;
    let capacity = room as f64 / SETTLE.as_secs_f64();
    eprintln!("The budget holds {room} open spans, which is {capacity:.0} a second.");

    // The one change of settings: the last traces without a root would otherwise be open for 15 minutes.
    let server = Server::exporter(&soak.subject.exporter, &[("AGENT_LATENCY_TRACES__IDLE_LIMIT", "45s")]).await;
    let (began, mut resident, mut unbalanced) = (Instant::now(), Vec::new(), 0);
    let watch = async {
        loop {
            sleep(SCRAPE_INTERVAL).await;
            let scrape = server.scrape().await;
            unbalanced += u64::from(!is_balanced(&scrape));
            let now = server.process().resident_bytes() / MIB;
            // Afterwards the load is no longer steady: senders leave, and those that stay get their room.
            resident.extend(Some(now).filter(|_| began.elapsed() <= soak.duration));
            let (received, open) = (spans_received(&scrape), scrape.sum("agent_exporter_open_spans", ""));
            eprintln!("{:.0?}: {received} received, {open} open, {now:.0} MiB", began.elapsed());
        }
    };
    let sent = tokio::select! {
        sent = senders::send(server.ports, AIM * capacity, soak.duration) => sent,
        never = watch => never,
    };
    let seconds = began.elapsed().as_secs_f64();
    let scrape = server.exporter_settled().await;

    let (accepted, offered) = ((sent.totals.spans + sent.resent) as f64 / seconds, sent.offered as f64 / seconds);
    println!("| Measure | Value | Expected | |\n|---|---|---|---|");
    println!("| Duration | {seconds:.0} s | | |");
    println!("| Spans a second that the budget holds until they settle | {capacity:.0} | | |");
    let overload = OVERLOAD * capacity;
    let load = check("Offered", offered.round(), format!("at least {overload:.0}"), offered >= overload);
    println!("| Accepted | {accepted:.0} | | |");
    println!("| Exports refused and sent again | {} | | |", sent.refusals);
    println!(
        "| Complete turns | {} of {} | | |",
        scrape.sum("agent_turn_duration_seconds_count", ""),
        sent.totals.turns
    );
    println!("| Samples in a scrape | {} | | |", scrape.samples().count());
    let peak = server.process().peak_resident_bytes().unwrap() / MIB;
    let checks =
        [vec![load], memory_checks(&scrape, peak, &resident), total_checks(&scrape, &sent, unbalanced)].concat();
    if checks.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn memory_checks(scrape: &Scrape, peak: f64, resident: &[f64]) -> Vec<bool> {
    let budget = scrape.sum("agent_exporter_memory_budget_bytes", "") as f64 / MIB;
    let [middle, last] = [1, 2].map(|third| {
        resident[resident.len() * third / 3..resident.len() * (third + 1) / 3].iter().copied().fold(0.0, f64::max)
    });
    vec![
        check("Peak resident MiB", peak.round(), format!("at most {budget}"), peak <= budget),
        check("Peak of the last third", last.round(), format!("within 5% of {middle:.0}"), last <= middle * FLATNESS),
    ]
}

fn total_checks(scrape: &Scrape, sent: &Sent, unbalanced: u64) -> Vec<bool> {
    let acknowledged = sent.totals.spans + sent.resent;
    let totals = [
        ("Spans received", spans_received(scrape), acknowledged),
        ("Spans with an outcome", scrape.sum("agent_exporter_spans_total", ""), acknowledged),
        ("Scrapes in which received was not outcomes plus open", unbalanced, 0),
        ("Duplicates", scrape.sum("agent_exporter_spans_total", r#"outcome="duplicate""#), sent.resent),
        ("Turns", scrape.sum("agent_turns_total", ""), sent.totals.turns),
        ("Tool calls", scrape.sum("agent_steps_total", r#"step_type="tool_call""#), sent.totals.tool_calls),
        ("Input tokens", scrape.sum("agent_tokens_total", r#"direction="input""#), sent.totals.input_tokens),
    ];
    totals.map(|(name, found, expected)| check(name, found as f64, expected.to_string(), found == expected)).into()
}

fn check(name: &str, found: f64, expected: String, holds: bool) -> bool {
    println!("| {name} | {found} | {expected} | {} |", if holds { "ok" } else { "FAILED" });
    holds
}

fn spans_received(scrape: &Scrape) -> u64 {
    scrape.sum("agent_exporter_spans_received_total", "")
}

fn is_balanced(scrape: &Scrape) -> bool {
    spans_received(scrape) == scrape.sum("agent_exporter_spans_total", "") + scrape.sum("agent_exporter_open_spans", "")
}

/// Fills an exporter with traces that do not end, until it has to close one.
async fn room_for_spans(subject: &Subject) -> u64 {
    let server = Server::exporter(&subject.exporter, &[]).await;
    let faults = Faults { missing_root: 1.0, ..Faults::default() };
    let mut sender = Sender::new(Recording::of(Shape::Lean, 2), u64::MAX, u64::MAX, faults);
    let mut client = Client::connect(server.ports, Wire::Grpc).await;
    loop {
        client.export(&Wire::Grpc.encode(sender.batch(8192).unwrap().protobuf)).await;
        let open = server.scrape().await.sum("agent_exporter_open_spans", "");
        if open < sender.totals.spans || client.refusals > 0 {
            return open;
        }
    }
}
