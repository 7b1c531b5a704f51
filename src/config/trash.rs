//! The `[trash]` settings.

use serde::{Deserialize, Serialize};

/// The age and size limits of each project's trash.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct TrashSettings {
    pub max_days: u32,
    pub max_mib: u32,
}

impl Default for TrashSettings {
    fn default() -> Self {
        Self { max_days: 30, max_mib: 10 << 10 }
    }
}
