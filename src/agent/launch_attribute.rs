//! Small values that inspan processes share about a running agent. Each is valid for one launch only.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;

use crate::agent::Agent;
use crate::common::error::Result;
use crate::common::filesystem::create_parent_directory;
use crate::common::id::Nonce;
use crate::context::app::AppContext;

/// One value, stored in its own file. The file names are shared with older releases, so they do not change.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
pub(super) enum LaunchAttribute {
    /// A [`crate::agent::state::inference::PromptMarkerState`].
    #[strum(to_string = "sign")]
    PromptMarker,
    /// The time of the last wake-up, in milliseconds.
    #[strum(to_string = "woken")]
    LastWakeUp,
    /// The hash of the screen content at which the agent was last inactive, and since when, in milliseconds.
    #[strum(to_string = "rest")]
    InactiveScreen,
    /// The conversation id that the agent was launched with. It is written at the first switch to another one.
    #[strum(to_string = "launch-conversation")]
    LaunchConversation,
}

impl LaunchAttribute {
    /// Returns the path of the file that holds the value for `agent`.
    pub fn get_path(self, app: &AppContext, agent: &Agent) -> PathBuf {
        app.directories.get_locks_directory().join(format!("{self}-{}.note", agent.id))
    }

    /// Reads the value. Returns `None` if it is missing or malformed, or belongs to an earlier launch.
    pub fn read_value<T: FromStr>(self, app: &AppContext, agent: &Agent) -> Option<T> {
        let content = fs::read_to_string(self.get_path(app, agent)).ok()?;
        content.strip_prefix(agent.launch.as_str())?.trim().parse().ok()
    }

    /// Writes `value` atomically, so that a reader never finds an empty file.
    pub fn write_value(self, app: &AppContext, agent: &Agent, value: impl Display) -> Result<()> {
        let path = self.get_path(app, agent);
        let temporary_path = path.with_extension(Nonce::generate_random().as_str());
        create_parent_directory(&path)?;
        fs::write(&temporary_path, format!("{} {value}\n", agent.launch))?;
        Ok(fs::rename(temporary_path, path)?)
    }
}
