//! The ports, as real clients on loopback see them.

mod access;
pub mod harness;
mod limits;
mod listening;
mod protocols;
