//! Many turns at a glance: each agent's slow turns beside its typical ones.

use std::cmp::Reverse;

use ahash::AHashMap;
use strum::VariantArray;

use super::{
    budget::Budget,
    lacks::{Lack, Tally},
    steps,
    table::{Line, Link, Table, Tint, cell, figures, words},
    units::{Moment, count, counted, ms, or_unnamed, quoted, usd_or_unknown},
    whole::{Report, Whole},
};
use crate::turn::{Nanos, Phase, Turn, TurnStatus};

const AGENTS_LISTED: usize = 20;
const AGENTS_COMPARED: usize = 4;
const TURNS_LISTED: usize = 20;

pub struct Summary {
    pub title: String,
    pub tables: Vec<Table>,
    pub lacks: Vec<Lack>,
}

#[derive(Default)]
struct Agent<'a> {
    /// With their wall clocks, by which they are sorted.
    complete: Vec<(Nanos, &'a Turn)>,
    turns: usize,
    failed: usize,
    wall: Nanos,
    cost: f64,
    unpriced: bool,
}

/// The indices of the `limit` slowest turns. Incomplete ones have no wall clock, and come last.
pub fn slowest(turns: &[Whole], limit: usize) -> Vec<usize> {
    let mut order: Vec<_> = turns.iter().map(|turn| Reverse((turn.is_complete(), turn.duration))).zip(0..).collect();
    order.sort_unstable();
    order.into_iter().take(limit).map(|(_, index)| index).collect()
}

impl Summary {
    /// `None` for a single turn, which speaks for itself.
    pub fn new(report: &Report) -> Option<Self> {
        if report.turns.len() < 2 {
            return None;
        }
        let mut agents = AHashMap::<(&str, &str), Agent>::new();
        let mut statuses = [0; TurnStatus::VARIANTS.len()];
        let mut tally = Tally::default();
        for turn in &report.turns {
            agents.entry((&turn.service, &turn.agent)).or_default().add(turn);
            statuses[turn.status as usize] += 1;
            tally.add(turn);
        }
        let mut agents: Vec<_> = agents.into_iter().collect();
        agents.sort_unstable_by_key(|(key, agent)| (Reverse(agent.wall), *key));
        agents.iter_mut().for_each(|(_, agent)| agent.complete.sort_by_key(|&(wall, _)| wall));

        let mut tables = vec![agents_table(&agents)];
        for ((service, name), agent) in
            agents.iter().filter(|(_, agent)| agent.complete.len() > 1).take(AGENTS_COMPARED)
        {
            let turns: Vec<&Turn> = agent.complete.iter().map(|&(_, turn)| turn).collect();
            let name = format!("{} of {}", quoted(name), quoted(service));
            tables.push(comparison(&name, &turns));
            tables.push(steps::targets(&format!("What to shorten in {name}"), &turns));
        }
        tables.push(turns_table(&report.turns));
        let statuses = TurnStatus::VARIANTS.iter().zip(statuses).filter(|&(_, turns)| turns > 0);
        let statuses: Vec<_> = statuses.map(|(status, turns)| format!("{} {}", count(turns), status.name())).collect();
        let title = format!("{}: {}", counted(report.turns.len(), "turn"), statuses.join(", "));
        Some(Self { title, tables, lacks: tally.lacks() })
    }
}

impl<'a> Agent<'a> {
    fn add(&mut self, turn: &'a Turn) {
        self.turns += 1;
        self.failed += usize::from(turn.status == TurnStatus::Error);
        match turn.cost_usd() {
            Some(cost) => self.cost += cost,
            None => self.unpriced |= turn.steps.iter().any(|step| step.is_unpriced() || step.lacks_usage()),
        }
        if turn.is_complete() {
            self.wall += turn.duration;
            self.complete.push((turn.duration, turn));
        }
    }

    /// By nearest rank.
    fn percentile(&self, percent: usize) -> Option<Nanos> {
        let rank = (self.complete.len() * percent).div_ceil(100);
        Some(self.complete[rank.checked_sub(1)?].0)
    }
}

fn agents_table(agents: &[((&str, &str), Agent)]) -> Table {
    let rows = agents.iter().take(AGENTS_LISTED).map(|((service, name), agent)| {
        let [median, p95, max] = [50, 95, 100].map(|percent| cell(agent.percentile(percent), ms));
        let cost = usd_or_unknown((!agent.unpriced).then_some(agent.cost));
        let (name, service) = (or_unnamed(name).into(), (*service).into());
        Line::from([name, service, count(agent.turns), count(agent.failed), median, p95, max, cost])
    });
    let columns = ["turns", "failed", "median", "p95", "slowest", "total cost"].map(figures);
    let columns = [&[words("agent"), words("service")][..], &columns].concat();
    let note = cell((agents.len() > AGENTS_LISTED).then_some(agents.len()), |all| {
        format!("The {AGENTS_LISTED} with the most time, of {}.", count(all))
    });
    Table::new("Agents", &columns, rows.collect(), note)
}

/// `turns` are complete, at least two, and sorted by wall clock.
fn comparison(agent: &str, turns: &[&Turn]) -> Table {
    let typical = &turns[turns.len() / 4..turns.len() * 3 / 4];
    let slow = &turns[turns.len() - turns.len().div_ceil(20)..];
    let budgets = [typical, slow].map(|turns| (Budget::of(turns.iter().copied()), turns.len() as u64));
    let means = |of: &dyn Fn(&Budget) -> Nanos| budgets.each_ref().map(|(budget, turns)| Nanos(of(budget).0 / turns));
    let line = |name: &str, [typical, slow]: [Nanos; 2]| {
        let sign = if slow < typical { '-' } else { '+' };
        let change = Nanos(slow.0.abs_diff(typical.0));
        let more = if change < Nanos::from_millis(1) { "<1 ms".into() } else { format!("{sign}{}", ms(change)) };
        Line::from([name.into(), ms(typical), ms(slow), more])
    };
    let wall = means(&|budget| budget.rows().iter().map(|row| row.time).sum());
    let unaccounted = means(&|budget| budget.rows().iter().map(|row| row.unaccounted).sum());

    let phases = Phase::VARIANTS.iter().map(|&phase| (phase, means(&|budget| budget.time(phase))));
    let mut phases: Vec<_> = phases.filter(|(_, times)| *times != [Nanos::ZERO; 2]).collect();
    phases.sort_by_key(|(_, [typical, slow])| (i128::from(typical.0) - i128::from(slow.0), Reverse(*slow)));
    let mut rows: Vec<Line> = (phases.into_iter())
        .map(|(phase, times @ [typical, slow])| Line {
            bar: Some((Tint::of(phase), (slow - typical).millis())),
            ..line(phase.name(), times)
        })
        .collect();
    rows.push(Line { total: true, ..line("wall clock", wall) });
    rows.push(line("of it unaccounted", unaccounted));
    let note = format!(
        "Mean time on the critical path. Typical: the middle half ({}). Slow: the slowest 5% ({}).",
        counted(typical.len(), "turn"),
        counted(slow.len(), "turn")
    );
    let columns = [words("phase"), figures("typical"), figures("slow"), figures("difference")];
    Table::new(format!("Slow and typical turns in {agent}"), &columns, rows, note)
}

fn turns_table(turns: &[Whole]) -> Table {
    let rows = slowest(turns, TURNS_LISTED).into_iter().map(|index| {
        let turn = &turns[index];
        let cells = [
            turn.trace_id.to_string(),
            or_unnamed(&turn.agent).into(),
            Moment::from_unix_nanos(turn.start_unix_nanos).utc(),
            turn.status.name().into(),
            cell(turn.is_complete().then_some(turn.duration), ms),
        ];
        Line { link: Some(Link::Turn(index)), ..cells.into() }
    });
    let columns = [words("trace"), words("agent"), words("started"), words("status"), figures("wall clock")];
    Table::new("Slowest turns", &columns, rows.collect(), "")
}
