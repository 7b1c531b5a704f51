//! The `[git]` settings.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Settings for the git commands that inspan runs.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct GitSettings {
    /// The time after which a git hook is terminated. 0 is no limit.
    pub hook_timeout_seconds: u32,
}

impl Default for GitSettings {
    fn default() -> Self {
        Self { hook_timeout_seconds: 600 }
    }
}

impl GitSettings {
    /// Returns the timeout of a hook, or `None` for no limit.
    pub fn get_hook_timeout(&self) -> Option<Duration> {
        (self.hook_timeout_seconds > 0).then(|| Duration::from_secs(self.hook_timeout_seconds.into()))
    }
}
