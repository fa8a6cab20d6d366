//! The forward module.
