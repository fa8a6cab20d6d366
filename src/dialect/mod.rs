//! The dialect module.
