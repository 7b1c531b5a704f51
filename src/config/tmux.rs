//! The `[tmux]` settings.

use serde::{Deserialize, Serialize};

/// Selects the tmux server on which tabs open.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct TmuxSettings {
    /// A socket name as for `tmux -L`, or a path as for `tmux -S`.
    pub socket: Option<String>,
}
