//! Compatibility with repositories that are configured for amux: its config file and its variable names.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::config::scripts::ScriptCommands;
use crate::config::{file, keys};

/// The path of amux's config file in a checkout.
pub const AMUX_CONFIG_FILE: &str = ".amux/workspaces.json";
/// The prefixes of amux's variable names.
pub const AMUX_VARIABLE_PREFIXES: [&str; 2] = ["AMUX_", "ROOT_"];
/// The alias of `INSPAN_WORKSPACE_NAME`.
pub const AMUX_WORKSPACE_NAME_VARIABLE: &str = "AMUX_WORKSPACE_NAME";
/// The alias of `INSPAN_WORKSPACE_ROOT`.
pub const AMUX_WORKSPACE_ROOT_VARIABLE: &str = "AMUX_WORKSPACE_ROOT";
/// The alias of `INSPAN_WORKSPACE_BRANCH`.
pub const AMUX_WORKSPACE_BRANCH_VARIABLE: &str = "AMUX_WORKSPACE_BRANCH";
/// The alias of `INSPAN_PROJECT_ROOT`.
pub const AMUX_PROJECT_ROOT_VARIABLE: &str = "ROOT_WORKSPACE_PATH";
/// The alias of `INSPAN_PORT`.
pub const AMUX_PORT_VARIABLE: &str = "AMUX_PORT";
/// The alias of `INSPAN_PORT_RANGE`.
pub const AMUX_PORT_RANGE_VARIABLE: &str = "AMUX_PORT_RANGE";
/// The alias of `INSPAN_SESSION`.
pub const AMUX_SESSION_VARIABLE: &str = "AMUX_SESSION";

/// The contents of [`AMUX_CONFIG_FILE`].
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct AmuxSettings {
    pub setup_workspace: Option<ScriptCommands>,
    pub run: Option<ScriptCommands>,
    pub archive: Option<ScriptCommands>,
    pub on_done: Option<ScriptCommands>,
    pub check: Option<ScriptCommands>,
    pub env: Option<BTreeMap<String, String>>,
    pub team: Option<toml::Table>,
}

/// Parses `source`, which was read from `path`, and also returns a warning for each unknown key.
pub(super) fn parse_amux_settings(source: &str, path: &Path) -> Result<(AmuxSettings, Vec<String>)> {
    let mut unknown_keys = Vec::new();
    let mut deserializer = serde_json::Deserializer::from_str(if source.trim().is_empty() { "{}" } else { source });
    let settings = serde_ignored::deserialize(&mut deserializer, |key| unknown_keys.push(key.to_string()))
        .map_err(|error| file::build_invalid_file_error(path, error))?;
    deserializer.end().map_err(|error| file::build_invalid_file_error(path, error))?;
    Ok((settings, keys::format_unknown_key_warnings(path, &unknown_keys, &AmuxSettings::default())))
}

#[cfg(test)]
mod stored_format_tests {
    use super::AmuxSettings;
    use crate::db::format_assertions::assert_json_round_trip;

    #[test]
    fn amux_config_every_key_round_trips() {
        assert_json_round_trip::<AmuxSettings>(
            r#"{
                "setup-workspace": ["make setup"],
                "run": "make run",
                "archive": "make clean",
                "on-done": "make notify",
                "check": "make test",
                "env": {"MODE": "test"},
                "team": {"members": {"lead": {"role": "lead"}}}
            }"#,
        );
    }
}
