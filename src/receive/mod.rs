//! The receive module.
