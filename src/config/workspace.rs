//! The `[workspace]` settings.

use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::common::name::validate_branch_name;

/// Settings for creating workspaces and running their scripts.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct WorkspaceSettings {
    /// The directory for new worktrees, instead of the data directory.
    pub root: Option<PathBuf>,
    /// Precedes the workspace's name in the name of a new branch.
    #[serde(deserialize_with = "deserialize_branch_prefix")]
    pub branch_prefix: String,
    /// Ignored files to copy into every new worktree, as `.gitignore` patterns.
    pub copy: Vec<String>,
    /// The maximum number of concurrent setup scripts, across all projects.
    pub max_setups: NonZeroU16,
    /// The maximum number of concurrent checks, across all projects.
    pub max_checks: NonZeroU16,
    /// Whether agents receive mail about each new conflict in the forecast.
    pub mail_conflicts: bool,
}

impl Default for WorkspaceSettings {
    fn default() -> Self {
        Self {
            root: None,
            branch_prefix: String::new(),
            copy: Vec::new(),
            max_setups: const { NonZeroU16::new(4).unwrap() },
            max_checks: const { NonZeroU16::new(2).unwrap() },
            mail_conflicts: false,
        }
    }
}

fn deserialize_branch_prefix<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let prefix = String::deserialize(deserializer)?;
    match validate_branch_name(&format!("{prefix}name")) {
        Ok(_) => Ok(prefix),
        Err(_) => Err(Error::custom(format!("no branch name can start with `{prefix}`"))),
    }
}
