//! The user's settings, from `config.toml`, with one module for each table.

pub mod agent;
pub mod amux;
pub mod board;
pub mod directories;
mod document;
pub mod edit;
pub mod file;
pub mod forge;
pub mod git;
pub mod keys;
pub mod logging;
pub mod notify;
pub mod ports;
pub mod projects;
pub mod repository;
pub mod scripts;
pub mod spare;
pub mod tmux;
pub mod trash;
pub mod update;
pub mod variable_names;
pub mod watchdog;
pub mod workspace;

#[cfg(test)]
mod stored_format_tests;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;

/// All of the user's settings.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Config {
    pub workspace: workspace::WorkspaceSettings,
    pub trash: trash::TrashSettings,
    pub spare: spare::SpareSettings,
    pub ports: ports::PortSettings,
    pub agent: agent::AgentSettings,
    pub board: board::BoardSettings,
    pub git: git::GitSettings,
    pub forge: forge::ForgeSettings,
    pub tmux: tmux::TmuxSettings,
    pub notify: notify::NotifySettings,
    pub watchdog: watchdog::WatchdogSettings,
    pub log: logging::LogSettings,
    pub update: update::UpdateSettings,
    /// Unparsed tables, by assistant name. `agent::profile` merges each into the built-in profile of that name.
    pub assistants: BTreeMap<String, toml::Table>,
    /// Per-project settings, by project name.
    pub projects: BTreeMap<String, projects::ProjectSettings>,
    /// The dotted keys in the file that name no setting.
    #[serde(skip)]
    pub unknown_keys: Vec<String>,
}

impl Config {
    /// Loads the settings from `path`. A missing file yields the defaults.
    pub fn load_file(path: &Path) -> Result<Self> {
        let source = file::read_user_config(path)?;
        Self::parse_source(&source).map_err(|error| file::build_invalid_user_config_error(path, error))
    }

    fn parse_source(source: &str) -> Result<Self, toml::de::Error> {
        let (config, unknown_keys) = file::parse_toml::<Self>(source)?;
        Ok(Self { unknown_keys, ..config })
    }

    /// Returns a warning for each unknown key. `path` is the file that the settings were loaded from.
    pub fn list_warnings(&self, path: &Path) -> Vec<String> {
        keys::format_unknown_key_warnings(path, &self.unknown_keys, self)
    }
}
