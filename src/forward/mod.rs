//! Passes spans on to a tracing backend over OTLP.

mod client;

pub use client::client_builder;
