//! The `[storage]` section.

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The folder for everything that outlasts the process.
    pub path: PathBuf,
    /// Whether turns are kept.
    pub history: bool,
    pub max_size: ByteSize,
    /// Counted from when a turn was stored, since senders' clocks may say anything.
    #[serde(with = "humantime_serde")]
    pub max_age: Duration,
    /// Turns stored a second, on average.
    pub rate: NonZeroU32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            path: "data".into(),
            history: true,
            max_size: ByteSize::gib(1),
            max_age: Duration::from_secs(14 * 24 * 3600),
            rate: const { NonZeroU32::new(200).unwrap() },
        }
    }
}
