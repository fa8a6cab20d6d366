//! The report, the history and the pages, given turns that are already analysed.

mod binary;
mod history;
mod report;
mod sample;
mod web;
