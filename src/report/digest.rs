//! Everything that is said about one turn, whatever the medium.

use super::{
    budget::Budget,
    headline::{Headline, headline},
    lacks::{self, Lack},
    steps,
    table::{Line, Table, Tint, cell, figures, words},
    units::{count, ms, percent, share, usd, usd_or_unknown},
    whole::Whole,
};
use crate::turn::{Nanos, Step, Turn};

pub struct Digest {
    pub headline: Headline,
    /// Names and values that say whose turn it was.
    pub labels: Vec<(String, String)>,
    pub figures: Vec<Figure>,
    pub budget: Table,
    pub targets: Table,
    pub steps: Vec<Table>,
    pub lacks: Vec<Lack>,
}

pub struct Figure {
    pub name: &'static str,
    pub value: String,
    /// A part of the value, or what it means.
    pub aside: String,
}

impl Digest {
    pub fn new(turn: &Whole) -> Self {
        let fixed = [
            ("service", &turn.service),
            ("environment", &turn.environment),
            ("version", &turn.version),
            ("conversation", &turn.conversation),
        ];
        let labels = fixed.into_iter().chain(turn.labels.iter().map(|(name, value)| (&**name, value)));
        let labels =
            labels.filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.into(), value.to_string()));
        Self {
            headline: headline(turn),
            labels: labels.collect(),
            figures: key_figures(turn),
            budget: budget(turn),
            targets: steps::targets("What to shorten", &[turn]),
            steps: steps::tables((0..turn.steps.len()).map(|index| (turn, index)), true),
            lacks: lacks::of_turn(turn),
        }
    }
}

fn key_figures(turn: &Turn) -> Vec<Figure> {
    let figure = |name, value, aside| Some(Figure { name, value, aside });
    let total = |of: fn(&Step) -> Option<u64>| turn.steps.iter().filter_map(of).reduce(u64::saturating_add);
    let time = |name, time: Option<u64>, aside: &str| figure(name, ms(Nanos(time?)), aside.into());
    let tokens = |name, all: Option<u64>, part: Option<u64>, word| {
        let partial = if turn.steps.iter().any(Step::lacks_usage) { "at least " } else { "" };
        figure(name, format!("{partial}{}", count(all?)), cell(part, |part| format!("{} {word}", count(part))))
    };
    let known = |time: Nanos| turn.is_complete().then_some(time.0);
    let figures = [
        time("wall clock", known(turn.duration), ""),
        time("unaccounted", known(turn.unaccounted()), "covered by no span"),
        time("slack", known(turn.slack), "off the critical path"),
        time("background", known(turn.background).filter(|&time| time > 0), "after the turn ended"),
        time("server queue", total(|step| Some(step.queue?.0)), "part of prefill"),
        total(|step| Some(step.split?.thinking?.0))
            .filter(|&time| time > 0)
            .and_then(|time| figure("thinking", format!("~{}", ms(Nanos(time))), "estimated, part of decode".into())),
        tokens(
            "tokens in",
            total(|s| s.tokens.input.map(u64::from)),
            total(|s| s.tokens.cached.map(u64::from)),
            "cached",
        ),
        tokens(
            "tokens out",
            total(|s| s.tokens.output.map(u64::from)),
            total(|s| s.tokens.reasoning.map(u64::from)),
            "reasoning",
        ),
        figure("cost", usd_or_unknown(turn.cost_usd()), String::new()),
    ];
    figures.into_iter().flatten().collect()
}

fn budget(turn: &Turn) -> Table {
    let wall = turn.duration;
    let timed = |name: &str, tint, time: Option<Nanos>, rest: [String; 3]| {
        let mut cells = vec![name.into(), cell(time, ms), cell(time, |time| percent(time, wall))];
        cells.extend(rest);
        Line {
            cells,
            bar: turn.is_complete().then(|| (tint, share(time.unwrap_or_default(), wall))),
            ..Line::default()
        }
    };
    let rows = Budget::of([turn]).rows().into_iter().map(|row| {
        let uncovered = cell(Some(row.unaccounted).filter(|&time| time > Nanos::ZERO), ms);
        let tokens = [(row.input_tokens, "in"), (row.output_tokens, "out")].into_iter();
        let tokens: Vec<_> = tokens.filter_map(|(tokens, way)| Some(format!("{} {way}", count(tokens?)))).collect();
        // With no price at all, the turn's own figure says so once.
        let priced = turn.steps.iter().any(|step| step.cost.is_some());
        let cost = if row.unpriced && priced { usd_or_unknown(None) } else { cell(row.cost_usd(), usd) };
        // A phase with tokens and no time did take some: it lies in `inference`, or inside a tool.
        let time = Some(row.time).filter(|&time| time > Nanos::ZERO);
        timed(row.phase.name(), Tint::of(row.phase), time, [uncovered, tokens.join(", "), cost])
    });
    let mut rows: Vec<Line> = rows.collect();
    let mut note = "";
    if turn.is_complete() {
        rows.push(Line {
            total: true,
            ..timed("unaccounted", Tint::Unaccounted, Some(turn.unaccounted()), Default::default())
        });
        note = "The phases add up to the wall clock. Unaccounted is the part of them that no span covers.";
    }
    let columns =
        [words("phase"), figures("on path"), figures("share"), figures("no span"), figures("tokens"), figures("cost")];
    Table::new(if turn.is_complete() { "Where the time went" } else { "Tokens and cost" }, &columns, rows, note)
}
