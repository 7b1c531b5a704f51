//! The config that a repository supplies. Loading it executes nothing; `project::trust` decides whether it applies.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::text;
use crate::config::amux::{AMUX_CONFIG_FILE, AmuxSettings, parse_amux_settings};
use crate::config::file::{MAX_CONFIG_FILE_BYTES, build_invalid_file_error, parse_toml};
use crate::config::keys;
use crate::config::scripts::ScriptSettings;

/// The path of a repository's config file in a checkout.
pub const REPOSITORY_CONFIG_FILE: &str = ".inspan/config.toml";

/// The settings that a repository can define.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct RepositorySettings {
    pub scripts: ScriptSettings,
    /// Environment variables for scripts.
    pub env: BTreeMap<String, String>,
    /// Ignored files to copy into a new worktree, as `.gitignore` patterns.
    pub copy: Vec<String>,
    /// The unparsed `[team]` table, which `team::config` interprets.
    pub team: Option<toml::Table>,
}

impl From<AmuxSettings> for RepositorySettings {
    fn from(settings: AmuxSettings) -> Self {
        let AmuxSettings { setup_workspace: setup, run, archive, on_done, check, env, team } = settings;
        let scripts = ScriptSettings { setup, run, archive, on_done, check, run_mode: None };
        Self { scripts, env: env.unwrap_or_default(), copy: Vec::new(), team }
    }
}

/// A repository's config file, with its source text and its parsed settings.
#[derive(Clone, Debug)]
pub struct RepositoryConfig {
    /// The file's path in the checkout.
    pub file: &'static str,
    pub text: String,
    pub settings: RepositorySettings,
    /// A warning for each unknown key.
    pub warnings: Vec<String>,
}

/// Returns the config file of the checkout at `root`. inspan's file takes precedence over amux's.
pub fn find_repository_config_file(root: &Path) -> Option<&'static str> {
    [REPOSITORY_CONFIG_FILE, AMUX_CONFIG_FILE].into_iter().find(|file| root.join(file).is_file())
}

impl RepositoryConfig {
    /// Loads the config of the checkout at `root`, or returns `None` if it has no config file.
    pub fn load_from_checkout(root: &Path) -> Result<Option<Self>> {
        let Some(file) = find_repository_config_file(root) else { return Ok(None) };
        let path = root.join(file);
        let text = text::read_text_file(&path, MAX_CONFIG_FILE_BYTES)?;
        let (settings, warnings) = if file == REPOSITORY_CONFIG_FILE {
            let (settings, unknown_keys) = parse_toml(&text).map_err(|error| build_invalid_file_error(&path, error))?;
            (settings, keys::format_unknown_key_warnings(&path, &unknown_keys, &RepositorySettings::default()))
        } else {
            let (settings, warnings) = parse_amux_settings(&text, &path)?;
            (settings.into(), warnings)
        };
        Ok(Some(Self { file, text, settings, warnings }))
    }
}
