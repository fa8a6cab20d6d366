//! Overloads the exporter with faulty traffic, restarts it, and checks that its memory stays flat and its totals exact.

#[path = "../common/mod.rs"]
mod common;
mod made_up;
mod readers;
mod scraper;
mod senders;

use std::{collections::BTreeMap, process::ExitCode, sync::atomic::Ordering::Relaxed, time::Duration};

use clap::Parser;
use common::{
    MIB, Subject,
    client::{Client, Wire},
    load::{Faults, Sender},
    recording::{Recording, Shape},
    server::Server,
};
use humantime_serde::re::humantime;
use scraper::Scraper;
use senders::{Kind, Sent};
use tokio::time::{Instant, sleep};

/// The exporter's default: each span is open for at least this long.
const SETTLE: Duration = Duration::from_secs(10);
const OVERLOAD: f64 = 3.0;
/// Higher, because the rate falls off while the senders finish.
const AIM: f64 = 3.3;
/// By how much the usual memory of the last quarter may exceed that of the quarter before.
const FLATNESS: f64 = 1.1;
const SCRAPE_INTERVAL: Duration = Duration::from_secs(5);
/// Parts of the duration after which the exporter is restarted. The last two leave no time for a scrape between them.
const RESTARTS: [f64; 3] = [0.2, 0.4, 0.4];
/// Longer than any turn that is sent, since one that lasted longer than the exporter has listened may be incomplete.
const WARM_UP: Duration = Duration::from_secs(30);
/// Enough for a scraper to be shown every turn that was held back from it.
const LAST_SCRAPES: usize = 10;
const BUDGET_MIB: f64 = 512.0;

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
    let server = Server::exporter(&soak.subject.exporter, &[("AGENT_LATENCY_TRACES__IDLE_LIMIT", "90s")]).await;
    sleep(WARM_UP).await;
    let (ports, began) = (server.ports, Instant::now());
    let mut run = Run { scraper: Scraper::new(ports.web), server, began, peak: 0.0, resident: Vec::new() };
    let readers = readers::start(ports.web);
    let sent = tokio::select! {
        sent = senders::send(ports, AIM * capacity, soak.duration) => sent,
        never = run.watch(soak.duration) => never,
    };
    let seconds = began.elapsed().as_secs_f64();
    drop(readers);
    run.finish().await;

    println!("| Measure | Value | Expected | |\n|---|---|---|---|");
    println!("| Duration | {seconds:.0} s | | |");
    println!("| Spans a second that the budget holds until they settle | {capacity:.0} | | |");
    for (kind, Sent { totals, offered, refusals }) in &sent {
        let [taken, offered] = [totals.spans, *offered].map(|spans| spans as f64 / seconds);
        println!("| {kind:?}: spans a second | {taken:.0} of {offered:.0} offered; {refusals} refusals | | |");
    }
    println!("| Pages read | {} | | |", readers::PAGES_READ.load(Relaxed));
    let (offered, overload) = (sent[&Kind::Noisy].offered as f64 / seconds, OVERLOAD * capacity);
    let load =
        check("Offered by the noisy service", offered.round(), format!("at least {overload:.0}"), offered >= overload);
    let checks = [vec![load], memory_checks(run.peak, &mut run.resident), total_checks(&run.scraper, &sent)].concat();
    if checks.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

struct Run {
    server: Server,
    scraper: Scraper,
    began: Instant,
    /// In MiB: the peak of any process, and samples from after the last restart.
    peak: f64,
    resident: Vec<f64>,
}

impl Run {
    /// Scrapes and restarts the exporter, and never returns.
    async fn watch<T>(&mut self, duration: Duration) -> T {
        let mut restarts = RESTARTS.iter().map(|&part| duration.mul_f64(part)).peekable();
        loop {
            sleep(SCRAPE_INTERVAL).await;
            while restarts.next_if(|&time| self.began.elapsed() >= time).is_some() {
                let stopping = Instant::now();
                self.peak = self.peak.max(self.server.restart().await / MIB);
                self.scraper.note_restart();
                eprintln!("restarted in {:.1?}", stopping.elapsed());
            }
            let (asked, scrape) = (Instant::now(), self.scraper.scrape().await);
            let (elapsed, now) = (self.began.elapsed(), self.server.process().resident_bytes() / MIB);
            // Afterwards the load is no longer steady: senders leave, and those that stay get their room.
            self.resident.extend(Some(now).filter(|_| (duration / 2..duration).contains(&elapsed)));
            let open = scrape.sum("agent_exporter_open_spans", "");
            let counted = scrape.sum("agent_exporter_memory_bytes", "") as f64 / MIB;
            eprintln!(
                "{elapsed:.0?}: {open} spans open, {counted:.0} MiB counted, {now:.0} resident; scraped in {:.1?}",
                asked.elapsed()
            );
        }
    }

    async fn finish(&mut self) {
        self.server.exporter_settled().await;
        // The end of the senders may have cut a scrape short, and with it its connection.
        self.scraper.reconnect();
        for _ in 0..LAST_SCRAPES {
            self.scraper.scrape().await;
            sleep(2 * SCRAPE_INTERVAL).await;
        }
        self.peak = self.peak.max(self.server.process().peak_resident_bytes().unwrap() / MIB);
    }
}

fn memory_checks(peak: f64, resident: &mut [f64]) -> Vec<bool> {
    let median = |samples: &mut [f64]| *samples.select_nth_unstable_by(samples.len() / 2, f64::total_cmp).1;
    let (earlier, later) = resident.split_at_mut(resident.len() / 2);
    let (earlier, later) = (median(earlier), median(later));
    vec![
        check("Peak resident MiB", peak.round(), format!("at most {BUDGET_MIB}"), peak <= BUDGET_MIB),
        check(
            "Median of the last quarter",
            later.round(),
            format!("within 10% of {earlier:.0}"),
            later <= earlier * FLATNESS,
        ),
    ]
}

fn total_checks(scraper: &Scraper, sent: &BTreeMap<Kind, Sent>) -> Vec<bool> {
    let mut all = Sent::default();
    sent.values().for_each(|&sent| all += sent);
    let mut totals = vec![
        ("Scrapes in which received was not outcomes plus open".into(), scraper.unbalanced, 0),
        ("Turns".into(), scraper.increase("agent_turns_total", ""), all.totals.turns),
        ("Tool calls".into(), scraper.increase("agent_steps_total", r#"step_type="tool_call""#), all.totals.tool_calls),
        (
            "Input tokens".into(),
            scraper.increase("agent_tokens_total", r#"direction="input""#),
            all.totals.input_tokens,
        ),
    ];
    for kind in [Kind::Steady, Kind::Endless] {
        let (service, sent) = (format!("service_name=\"{kind:?}\"").to_lowercase(), sent[&kind].totals);
        let [turns, tools] =
            ["count", "sum"].map(|part| scraper.increase(&format!("agent_turn_tool_calls_{part}"), &service));
        totals.push((format!("{kind:?}: complete turns"), turns, sent.turns));
        totals.push((format!("{kind:?}: tool calls in them"), tools, sent.tool_calls));
    }
    let exact = |(name, found, expected): (String, u64, u64)| {
        check(&name, found as f64, expected.to_string(), found == expected)
    };
    totals.into_iter().map(exact).collect()
}

fn check(name: &str, found: f64, expected: String, holds: bool) -> bool {
    println!("| {name} | {found} | {expected} | {} |", if holds { "ok" } else { "FAILED" });
    holds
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
