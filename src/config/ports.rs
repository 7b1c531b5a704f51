//! The `[ports]` settings.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

/// Settings for the port ranges that workspaces reserve.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct PortSettings {
    /// The first port of the first range.
    pub base: NonZeroU16,
    /// The number of ports in each range.
    pub width: NonZeroU16,
}

impl Default for PortSettings {
    fn default() -> Self {
        const { Self { base: NonZeroU16::new(6200).unwrap(), width: NonZeroU16::new(10).unwrap() } }
    }
}
