//! Settings as dotted keys. The keys are derived from the serialized settings, so a new table needs no entry here.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use toml_edit::Key;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text;

define_error_codes! {
    /// A settings key is not a dotted TOML key.
    INVALID_SETTING_KEY: Usage,
    /// No setting has the given key.
    SETTING_NOT_FOUND: Usage,
}

/// Splits a dotted key into its unquoted segments.
pub fn parse_setting_key(dotted_key: &str) -> Result<Vec<String>> {
    let segments = Key::parse(dotted_key).map_err(|_| {
        Diagnostic::new(INVALID_SETTING_KEY, format!("`{dotted_key}` is not a key such as `workspace.root`"))
    })?;
    Ok(segments.iter().map(|segment| segment.get().to_owned()).collect())
}

/// Returns the value at `key` in the serialized `settings`.
pub fn find_setting_value<'a>(settings: &'a Value, key: &[String]) -> Option<&'a Value> {
    key.iter().try_fold(settings, |table, segment| table.get(segment))
}

/// Lists the dotted key and the value of every setting. The value of an unset setting is null.
pub fn list_dotted_settings(settings: &impl Serialize) -> Vec<(String, Value)> {
    let mut entries = Vec::new();
    collect_entries(String::new(), serde_json::to_value(settings).unwrap_or_default(), &mut entries);
    entries
}

fn collect_entries(dotted_key: String, value: Value, entries: &mut Vec<(String, Value)>) {
    let Value::Object(table) = value else {
        entries.push((dotted_key, value));
        return;
    };
    for (name, value) in table {
        let segment = Key::new(name).to_string();
        let child_key = if dotted_key.is_empty() { segment } else { format!("{dotted_key}.{segment}") };
        collect_entries(child_key, value, entries);
    }
}

/// Builds the error for `dotted_key`. `unknown_prefix` is the part of it that names nothing in `settings`.
pub fn build_unknown_setting_error(dotted_key: &str, unknown_prefix: &str, settings: &impl Serialize) -> Diagnostic {
    let message = format!("there is no setting `{dotted_key}`{}", format_key_suggestion(unknown_prefix, settings));
    Diagnostic::new(SETTING_NOT_FOUND, message).with_hint("list the settings with `inspan config show`")
}

/// Formats a warning for each of the `unknown_keys` of the file at `path`.
pub fn format_unknown_key_warnings(path: &Path, unknown_keys: &[String], settings: &impl Serialize) -> Vec<String> {
    unknown_keys
        .iter()
        .map(|key| {
            format!("{} has an unknown setting, `{key}`{}", path.display(), format_key_suggestion(key, settings))
        })
        .collect()
}

/// Formats the suffix that suggests a key for `unknown_key`, or returns an empty string.
fn format_key_suggestion(unknown_key: &str, settings: &impl Serialize) -> String {
    if unknown_key == "git.allow-repository-programs" {
        return "; approve each repository's git programs with `inspan trust allow` instead".into();
    }
    find_similar_key(unknown_key, settings).map(|key| format!("; did you mean `{key}`?")).unwrap_or_default()
}

/// Returns the closest key in the same table, or else a key with the same name in another table.
fn find_similar_key(unknown_key: &str, settings: &impl Serialize) -> Option<String> {
    let (table_prefix, name) = unknown_key.split_at(unknown_key.rfind('.').map_or(0, |index| index + 1));
    let entries = list_dotted_settings(settings);
    let sibling_names = entries.iter().filter_map(|(key, _)| key.strip_prefix(table_prefix)?.split('.').next());
    if let Some(sibling_name) = text::find_closest_match(name, sibling_names) {
        return Some(format!("{table_prefix}{sibling_name}"));
    }
    let suffix = format!(".{name}");
    entries.into_iter().map(|(key, _)| key).find(|key| key.ends_with(&suffix))
}
