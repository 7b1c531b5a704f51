//! Reads and changes the user's settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::profile::Profile;
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::filesystem::create_parent_directory;
use crate::common::text::serialize_path;
use crate::config::directories::Directories;
use crate::config::edit::{ConfigEditor, INVALID_SETTING_VALUE};
use crate::config::file::{INVALID_CONFIG, rewrite_serde_message};
use crate::config::{Config, keys};
use crate::context::lock_key::LockKey;

define_error_codes! {
    /// A setting's value is valid, but is probably a mistake. This is a warning.
    SUSPICIOUS_SETTING_VALUE: Failed,
}

const FIRST_UNPRIVILEGED_PORT: u16 = 1024;

/// Replaces the `RequestContext` for these use cases, which must work while the settings are invalid.
///
/// It opens no database, and resolves no project or caller.
pub struct ConfigContext {
    pub directories: Directories,
    /// Receives each warning as it occurs.
    pub warning_handler: fn(&Diagnostic),
}

impl ConfigContext {
    fn report_warning(&self, warning: Diagnostic) {
        (self.warning_handler)(&warning);
    }

    fn open_editor(&self) -> Result<ConfigEditor> {
        let config_lock = LockKey::Config.acquire_lock_in_directories(&self.directories)?;
        ConfigEditor::open_file(&self.directories, config_lock)
    }
}

/// The location of the user's config file.
#[derive(Serialize)]
pub struct ConfigPathResponse {
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
}

/// Returns the path of the user's config file, which need not exist.
pub fn get_config_path(context: &ConfigContext) -> ConfigPathResponse {
    ConfigPathResponse { path: context.directories.config_file.clone() }
}

/// Creates the config file's directory, so that an editor can save the file, and returns the file's path.
pub fn prepare_config_file(context: &ConfigContext) -> Result<ConfigPathResponse> {
    create_parent_directory(&context.directories.config_file)?;
    Ok(get_config_path(context))
}

/// Loads all settings with their defaults, and warns about unknown keys.
pub fn load_settings(context: &ConfigContext) -> Result<Config> {
    let path = &context.directories.config_file;
    let mut config = Config::load_file(path)?;
    config.workspace.root.get_or_insert_with(|| context.directories.get_workspaces_directory());
    for message in config.list_warnings(path) {
        context.report_warning(Diagnostic::new(INVALID_CONFIG, message));
    }
    Ok(config)
}

/// Returns the value or the default of the setting or table `dotted_key`. An unset setting is null.
pub fn get_setting(context: &ConfigContext, dotted_key: &str) -> Result<Value> {
    let settings = serde_json::to_value(load_settings(context)?)?;
    match keys::find_setting_value(&settings, &keys::parse_setting_key(dotted_key)?) {
        Some(value) => Ok(value.clone()),
        None => Err(keys::build_unknown_setting_error(dotted_key, dotted_key, &settings).into()),
    }
}

/// The request of [`set_setting`].
#[derive(Serialize, Deserialize)]
pub struct SetSettingRequest {
    /// A dotted key.
    pub key: String,
    /// A TOML value, or a string without quotes.
    pub value: String,
}

/// Validates and writes one setting, and warns about a value that is probably a mistake.
pub fn set_setting(context: &ConfigContext, request: SetSettingRequest) -> Result<()> {
    let key = keys::parse_setting_key(&request.key)?;
    context.open_editor()?.set_setting_from_text(&key, &request.value, &|config| validate_assistants(config, &key))?;
    let config = Config::load_file(&context.directories.config_file)?;
    if let Some(message) = describe_suspicious_value(&config, &key.join(".")) {
        context.report_warning(Diagnostic::new(SUSPICIOUS_SETTING_VALUE, message));
    }
    Ok(())
}

/// The response of [`unset_setting`].
#[derive(Serialize)]
pub struct UnsetSettingResponse {
    pub key: String,
}

/// Removes the setting `dotted_key` from the file, so that its default applies.
pub fn unset_setting(context: &ConfigContext, dotted_key: String) -> Result<UnsetSettingResponse> {
    let key = keys::parse_setting_key(&dotted_key)?;
    context.open_editor()?.unset_setting(&key)?;
    Ok(UnsetSettingResponse { key: dotted_key })
}

fn describe_suspicious_value(config: &Config, dotted_key: &str) -> Option<String> {
    match dotted_key {
        "agent.default" => Profile::describe_unknown_default(config),
        "ports.base" if config.ports.base.get() < FIRST_UNPRIVILEGED_PORT => {
            Some(format!("on most systems only root can listen below port {FIRST_UNPRIVILEGED_PORT}"))
        }
        _ => None,
    }
}

/// Validates the assistant fields that `key` selects, without the assistant's other fields.
///
/// The user can therefore define or repair an assistant one field at a time, in any order.
fn validate_assistants(config: &Config, key: &[String]) -> Result<()> {
    if key.first().is_none_or(|table| table != "assistants") {
        return Ok(());
    }
    let selected_assistant = key.get(1);
    let selected_field = key.get(2);
    for (name, fields) in &config.assistants {
        if selected_assistant.is_some_and(|selected| selected != name) {
            continue;
        }
        // A profile requires `command`, so this one starts with a placeholder.
        let mut table = toml::Table::from_iter([("command".into(), vec![name.as_str()].into())]);
        table.extend(
            fields.clone().into_iter().filter(|(field, _)| selected_field.is_none_or(|selected| selected == field)),
        );
        let isolated_config = Config { assistants: [(name.clone(), table)].into(), ..Config::default() };
        Profile::load_by_name(&isolated_config, &name.parse()?)
            .map_err(|error| build_invalid_assistant_error(&key.join("."), &error))?;
    }
    Ok(())
}

fn build_invalid_assistant_error(dotted_key: &str, profile_error: &Error) -> Diagnostic {
    let message = rewrite_serde_message(&profile_error.to_string());
    // The first clause calls the file invalid, but a rejected value is never written to it.
    let cause = message.split_once("is not valid: ").map_or(message.as_str(), |(_, cause)| cause).replace('\n', " ");
    Diagnostic::new(INVALID_SETTING_VALUE, format!("cannot set `{dotted_key}`: {cause}"))
        .with_hint("list the assistants with `inspan agent assistants`")
}
