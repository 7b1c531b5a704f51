//! The `[watchdog]` settings.

use serde::{Deserialize, Serialize};

/// The limits and timeouts of the watchdog's automatic actions.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct WatchdogSettings {
    /// The maximum number of consecutive restarts of a crashed agent. 0 disables restarts.
    pub max_restarts: u32,
    /// The delay before the first restart. It triples with each consecutive restart.
    pub restart_delay_seconds: u32,
    /// The maximum number of automatic prompts to one agent in ten minutes.
    pub max_wakes: u32,
    /// The time without automatic prompts after the user interrupts an agent.
    pub interrupt_grace_seconds: u32,
    /// The time after which a turn with no output and no child process is considered stuck.
    pub stuck_after_seconds: u32,
}

impl Default for WatchdogSettings {
    fn default() -> Self {
        Self {
            max_restarts: 3,
            restart_delay_seconds: 3,
            max_wakes: 30,
            interrupt_grace_seconds: 30,
            stuck_after_seconds: 300,
        }
    }
}
