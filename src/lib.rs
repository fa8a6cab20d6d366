//! Turns OTLP spans from LLM agents into critical-path metrics, reports and pages.
//!
//! Data moves one way: [`otlp`] decodes, [`dialect`] compacts, [`assemble`] rebuilds traces, [`analysis`] makes
//! [`turn::Turn`]s, and [`metrics`], [`history`], [`report`] and [`forward`] take them out. [`pipeline`] joins them.

pub mod analysis;
pub mod assemble;
pub mod cli;
pub mod config;
pub mod demo;
pub mod dialect;
pub mod files;
pub mod forward;
pub mod history;
pub mod id;
pub mod memory;
pub mod metrics;
pub mod net;
pub mod otlp;
pub mod pattern;
pub mod pipeline;
pub mod receive;
pub mod report;
pub mod server;
mod short;
pub mod trace;
pub mod turn;
pub mod web;
