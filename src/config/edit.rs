//! Validates and writes a change to one setting in the user's config file.

use std::io::Write;
use std::path::PathBuf;

use tempfile::NamedTempFile;
use toml_edit::{Array, DocumentMut, Value};

use crate::common::error::{Context, Diagnostic, Error, Result, define_error_codes};
use crate::common::filesystem::create_parent_directory;
use crate::common::lock::FileLock;
use crate::common::text::quote_shell_word;
use crate::config::directories::Directories;
use crate::config::document::{remove_value_lines, update_table_value};
use crate::config::file::{build_invalid_user_config_error, read_user_config, rewrite_serde_message};
use crate::config::{Config, keys};

define_error_codes! {
    /// The key names a table of settings, or a part of one value.
    SETTING_NOT_SINGLE_VALUE: Usage,
    /// The setting does not accept the given value.
    INVALID_SETTING_VALUE: Usage,
}

/// Validates the updated settings against rules that a higher layer defines.
pub type ConfigValidator<'a> = &'a dyn Fn(&Config) -> Result<()>;

/// The user's config file, locked for one change. A change that fails validation leaves the file unmodified.
pub struct ConfigEditor {
    path: PathBuf,
    source: String,
    document: DocumentMut,
    _config_lock: FileLock,
}

impl ConfigEditor {
    /// Reads the file, which must be valid TOML. `config_lock` is the lock of `LockKey::Config`.
    pub fn open_file(directories: &Directories, config_lock: FileLock) -> Result<Self> {
        // Writing to the canonical path preserves a symbolic link into the user's dotfiles.
        let path = directories.config_file.canonicalize().unwrap_or_else(|_| directories.config_file.clone());
        let source = read_user_config(&path)?;
        let document = source.parse().map_err(|error| build_invalid_user_config_error(&path, error))?;
        Ok(Self { path, source, document, _config_lock: config_lock })
    }

    /// Sets `key` to `value`, or removes it if `value` is `None`.
    pub fn update_setting(self, key: &[String], value: Option<Value>) -> Result<()> {
        let updated_source = self.render_update(key, value, &|_| Ok(()))?;
        self.write_source(&updated_source)
    }

    /// Sets `key` to `text`: parsed as a TOML value if the setting accepts that value, and otherwise as a string.
    pub fn set_setting_from_text(self, key: &[String], text: &str, validate: ConfigValidator) -> Result<()> {
        let render_with = |value: Value| self.render_update(key, Some(value), validate);
        let parsed_value = text.parse::<Value>().ok();
        let is_list = parsed_value.as_ref().is_some_and(Value::is_array);
        let result = match parsed_value {
            Some(value) => render_with(value).or_else(|error| render_with(text.into()).or(Err(error))),
            None => render_with(text.into()),
        };
        let error = match result {
            Ok(updated_source) => return self.write_source(&updated_source),
            Err(error) => error,
        };
        let list: Array = text.split(',').map(str::trim).collect();
        if !is_list && (render_with(list.clone().into()).is_ok() || render_with(Array::new().into()).is_ok()) {
            let command = format!("inspan config set {} {}", key.join("."), quote_shell_word(&list.to_string()));
            return Err(Diagnostic::from_error(&error).with_hint(format!("write a list, as in `{command}`")).into());
        }
        Err(error)
    }

    /// Removes one setting, which must be a known setting or be present in the file.
    pub fn unset_setting(self, key: &[String]) -> Result<()> {
        let dotted_key = key.join(".");
        let defaults = serde_json::to_value(Config::default())?;
        let default_value = keys::find_setting_value(&defaults, key);
        let item = key.iter().try_fold(self.document.as_item(), |table, segment| table.get(segment));
        if item.is_some_and(|item| !item.is_value()) || default_value.is_some_and(|value| value.is_object()) {
            return Err(build_not_single_value_error(&dotted_key));
        }
        // The defaults have no entries in the tables whose keys the user chooses.
        let is_in_named_table = matches!(key, [table, _, _, ..] if table == "assistants" || table == "projects");
        if item.is_none() && default_value.is_none() && !is_in_named_table {
            return Err(keys::build_unknown_setting_error(&dotted_key, &dotted_key, &defaults).into());
        }
        self.update_setting(key, None)
    }

    /// Returns the file's text with the change applied, after validating it.
    fn render_update(&self, key: &[String], value: Option<Value>, validate: ConfigValidator) -> Result<String> {
        let dotted_key = key.join(".");
        let is_removal = value.is_none();
        let updated_source = if is_removal && let Some(source) = remove_value_lines(&self.source, key) {
            source
        } else {
            let mut document = self.document.clone();
            update_table_value(document.as_table_mut(), key, value)
                .ok_or_else(|| build_not_single_value_error(&dotted_key))?;
            document.to_string()
        };
        let config = Config::parse_source(&updated_source)
            .map_err(|error| self.build_rejected_update_error(&dotted_key, &error))?;
        let is_prefix_of_key = |prefix: &&String| format!("{dotted_key}.").starts_with(&format!("{prefix}."));
        if !is_removal && let Some(unknown_prefix) = config.unknown_keys.iter().find(is_prefix_of_key) {
            return Err(keys::build_unknown_setting_error(&dotted_key, unknown_prefix, &config).into());
        }
        validate(&config)?;
        Ok(updated_source)
    }

    /// Attributes `parse_error` to the new value, unless the file was invalid before the change.
    fn build_rejected_update_error(&self, dotted_key: &str, parse_error: &toml::de::Error) -> Error {
        if let Err(existing_error) = Config::parse_source(&self.source) {
            return build_invalid_user_config_error(&self.path, existing_error);
        }
        let cause = rewrite_serde_message(parse_error.message().trim_end());
        Diagnostic::new(INVALID_SETTING_VALUE, format!("`{dotted_key}` cannot have that value: {cause}")).into()
    }

    fn write_source(&self, source: &str) -> Result<()> {
        create_parent_directory(&self.path)?;
        self.replace_file_atomically(source).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace_file_atomically(&self, source: &str) -> Result<()> {
        let mut temporary_file = NamedTempFile::new_in(self.path.parent().context("the path has no parent")?)?;
        temporary_file.write_all(source.as_bytes())?;
        if let Ok(metadata) = self.path.metadata() {
            temporary_file.as_file().set_permissions(metadata.permissions())?;
        }
        temporary_file.as_file().sync_all()?;
        temporary_file.persist(&self.path)?;
        Ok(())
    }
}

fn build_not_single_value_error(dotted_key: &str) -> Error {
    Diagnostic::new(SETTING_NOT_SINGLE_VALUE, format!("`{dotted_key}` is not a single setting"))
        .with_hint("change whole tables with `inspan config edit`")
        .into()
}
