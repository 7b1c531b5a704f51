//! The `[agent]` settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Settings for starting agents.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct AgentSettings {
    /// The assistant that runs if none is named.
    pub default: String,
    /// Directories that are searched after `PATH`, which is minimal under cron or in a key binding.
    pub path: Vec<PathBuf>,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self { default: "claude".into(), path: Vec::new() }
    }
}
