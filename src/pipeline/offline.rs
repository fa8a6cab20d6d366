//! The same assembly and analysis for requests from files, where the end of the input closes every trace.

use crate::{
    allocator,
    analysis::Analyser,
    assemble::{Assembler, Closed, Closer, Reason},
    config::Config,
    dialect::{Batch, Batcher, Reader},
    otlp::{self, DecodeError, Decoded},
    turn::{Nanos, Turn},
};

pub struct Offline<'a> {
    reader: &'a Reader,
    assembler: Assembler,
    analyser: Analyser,
    batch: Batch,
}

impl<'a> Offline<'a> {
    pub fn new(config: &Config, reader: &'a Reader) -> Self {
        Self {
            reader,
            assembler: Assembler::unbounded(&config.traces),
            analyser: config.analyser(),
            batch: Batch::default(),
        }
    }

    pub fn add(&mut self, request: &[u8]) -> Result<Decoded, DecodeError> {
        let decoded = otlp::decode(request, self.reader.keys(), &mut Batcher::new(self.reader, &mut self.batch))?;
        self.assembler.admit(&self.batch, &mut Vec::new(), Nanos::ZERO).expect("no budget to exceed");
        allocator::note_open_traces(self.assembler.open_bytes());
        Ok(decoded)
    }

    /// The turns, earliest first.
    pub fn finish(self) -> Vec<Turn> {
        let mut turns = Vec::new();
        let collect = |closed: &mut Closed| turns.append(&mut closed.turns);
        Closer::new(&self.assembler, self.analyser, (0, 0), collect).close_all(Reason::Settled);
        turns.sort_by_cached_key(|turn| (turn.start_unix_nanos, turn.trace_id, turn.root));
        turns
    }
}
