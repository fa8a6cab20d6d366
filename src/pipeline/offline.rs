//! The same assembly and analysis for requests from files, where the end of the input closes every trace.

use crate::{
    assemble::Assembler,
    config::Config,
    dialect::{Batch, Batcher, Reader},
    otlp::{self, DecodeError, Decoded},
    turn::{Nanos, Turn},
};

pub struct Offline<'a> {
    reader: &'a Reader,
    assembler: Assembler,
    config: &'a Config,
    batch: Batch,
}

impl<'a> Offline<'a> {
    pub fn new(config: &'a Config, reader: &'a Reader) -> Self {
        Self { reader, assembler: Assembler::unbounded(&config.traces), config, batch: Batch::default() }
    }

    pub fn add(&mut self, request: &[u8]) -> Result<Decoded, DecodeError> {
        let decoded = otlp::decode(request, self.reader.keys(), &mut Batcher::new(self.reader, &mut self.batch))?;
        self.assembler.admit(&self.batch, &mut Vec::new(), Nanos::ZERO).expect("no budget to exceed");
        Ok(decoded)
    }

    /// The turns, in no order.
    pub fn finish(self) -> Vec<Turn> {
        self.assembler.finish(|| self.config.analyser())
    }
}
