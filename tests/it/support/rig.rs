//! The assembler and the analysis, on a clock that the test winds.

use agent_latency_exporter::{
    assemble::{Assembler, Closed, Closer, Full, Kept, Reason},
    config::Config,
    dialect::{Batch, Batcher},
    otlp,
    turn::{Nanos, Phase, Step, Turn},
};
use figment::{
    Figment,
    providers::{Format, Toml},
};

use super::spans::{Built, request};

pub struct Rig {
    pub assembler: Assembler,
    pub blind: (u64, u64),
    config: Config,
    reader: agent_latency_exporter::dialect::Reader,
    now: Nanos,
}

impl Rig {
    pub fn new(settings: &str) -> Self {
        Self::within(settings, 1 << 30)
    }

    pub fn within(settings: &str, budget: usize) -> Self {
        let config: Config = Figment::from(Toml::string(settings)).extract().unwrap();
        let assembler = Assembler::new(&config.traces, budget);
        Self { assembler, blind: (0, 0), reader: config.reader(), config, now: Nanos::ZERO }
    }

    pub fn try_send(&self, spans: &[Built]) -> Result<(), Full> {
        let mut batch = Batch::default();
        otlp::decode(&request(spans), self.reader.keys(), &mut Batcher::new(&self.reader, &mut batch)).unwrap();
        self.assembler.admit(&batch, &mut Vec::new(), self.now)
    }

    pub fn send(&self, spans: &[Built]) {
        self.try_send(spans).unwrap();
    }

    /// Lets time pass, and returns what closed. Every span must still be accounted for.
    pub fn wait(&mut self, seconds: u64) -> Vec<Turn> {
        self.now += Nanos::from_millis(seconds * 1000);
        self.close(|closer| closer.close_due(self.now))
    }

    /// The next run, with what this one saved. No scraper has seen any turn.
    pub fn restarted(self) -> Self {
        let assembler = Assembler::unbounded(&self.config.traces);
        let resume = |id, kept: &Kept| {
            assembler.resume(id, kept.clone(), Nanos::ZERO);
            Ok::<_, ()>(())
        };
        self.assembler.save(Some(Nanos::ZERO), resume).unwrap();
        Self { assembler, now: Nanos::ZERO, ..self }
    }

    pub fn evict(&self, wanted: usize) -> Vec<Turn> {
        self.close(|closer| closer.evict(wanted, self.now))
    }

    pub fn finish(&self) -> Vec<Turn> {
        self.close(|closer| closer.close_all(Reason::Settled))
    }

    fn close(&self, run: impl FnOnce(&mut Closer<'_, &mut dyn FnMut(&mut Closed)>)) -> Vec<Turn> {
        let mut turns = Vec::new();
        let mut collect = |closed: &mut Closed| turns.append(&mut closed.turns);
        run(&mut Closer::new(&self.assembler, self.config.analyser(), self.blind, &mut collect));
        let counts = self.assembler.counts();
        assert_eq!(counts.received, counts.outcomes.total() + counts.open_spans);
        turns.sort_by_key(|turn| (turn.start_unix_nanos, turn.trace_id, turn.root));
        turns
    }
}

pub fn turns_with(settings: &str, spans: &[Built]) -> Vec<Turn> {
    let rig = Rig::new(settings);
    rig.send(spans);
    rig.finish()
}

pub fn turn_with(settings: &str, spans: &[Built]) -> Turn {
    only(turns_with(settings, spans))
}

pub fn turn(spans: &[Built]) -> Turn {
    turn_with("", spans)
}

pub fn only(turns: Vec<Turn>) -> Turn {
    let [turn] = turns.try_into().expect("one turn");
    turn
}

pub fn ms(time: Nanos) -> u64 {
    time.millis().round() as u64
}

/// The phases that have any time, in milliseconds.
pub fn phases(turn: &Turn) -> Vec<(&'static str, u64)> {
    let all = <Phase as strum::VariantArray>::VARIANTS.iter().zip(turn.phase_times());
    all.filter(|(_, time)| time.0 > 0).map(|(phase, time)| (phase.name(), ms(time))).collect()
}

pub fn step<'a>(turn: &'a Turn, name: &str) -> &'a Step {
    turn.steps.iter().find(|step| step.name == name).unwrap_or_else(|| panic!("no step {name} in {turn:#?}"))
}

/// What becomes of one span under an agent that runs for a second.
pub fn only_step(built: Built) -> Step {
    let [step] = turn(&[super::spans::agent(1, 0, "a", 0, 1000), built]).steps.try_into().unwrap();
    step
}
