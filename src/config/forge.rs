//! The `[forge]` settings.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Settings for the watchdog's handling of open pull requests.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ForgeSettings {
    /// The interval between two queries of a repository that has an open pull request.
    pub poll_seconds: u32,
    pub feedback_from: FeedbackAuthors,
}

/// The people whose comments on a pull request are sent to its agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FeedbackAuthors {
    /// Those with write access to the repository.
    Writers,
    Anyone,
}

impl Default for ForgeSettings {
    fn default() -> Self {
        Self { poll_seconds: 30, feedback_from: FeedbackAuthors::Writers }
    }
}

impl ForgeSettings {
    /// Returns `poll_seconds` as a duration of at least one second.
    pub fn get_poll_interval(&self) -> Duration {
        Duration::from_secs(self.poll_seconds.max(1).into())
    }
}
