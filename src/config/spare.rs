//! The `[spare]` settings.

use serde::{Deserialize, Serialize};

/// Settings for the checkout cache, which prepares one checkout for each project in advance.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct SpareSettings {
    pub enabled: bool,
    /// The minimum file count of a cached repository. A smaller one is checked out without a noticeable delay.
    pub min_files: u32,
    /// The disk space that must remain free in addition to a cached checkout.
    pub min_free_mib: u32,
    /// The age at which a cached checkout expires.
    pub max_days: u32,
}

impl Default for SpareSettings {
    fn default() -> Self {
        Self { enabled: true, min_files: 300, min_free_mib: 5 << 10, max_days: 7 }
    }
}
