//! The assemble module.
