//! The `[projects.NAME]` settings.

use serde::{Deserialize, Serialize};

use crate::common::forge_kind::ForgeKind;
use crate::config::scripts::ScriptSettings;

/// The user's settings for one project.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ProjectSettings {
    /// The base of new workspaces, in place of the default branch.
    pub base: Option<String>,
    /// The forge of the project's remotes, in place of the detected one.
    pub forge: Option<ForgeKind>,
    pub scripts: ScriptSettings,
}
