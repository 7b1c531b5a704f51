//! Reads and parses config files, and builds the errors for invalid ones.

use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::text;

define_error_codes! {
    /// A settings file cannot be parsed, or has an invalid key or value.
    INVALID_CONFIG: Failed,
}

/// The size limit of a config file.
pub const MAX_CONFIG_FILE_BYTES: usize = 1 << 20;

/// Reads the user's config file, or returns an empty string if `path` does not exist.
pub(super) fn read_user_config(path: &Path) -> Result<String> {
    if path.try_exists().unwrap_or(true) {
        text::read_text_file(path, MAX_CONFIG_FILE_BYTES)
    } else {
        Ok(String::new())
    }
}

/// Parses `source`, and also returns the dotted keys that `T` does not have.
pub(super) fn parse_toml<T: DeserializeOwned>(source: &str) -> Result<(T, Vec<String>), toml::de::Error> {
    let mut unknown_keys = Vec::new();
    let deserializer = toml::Deserializer::parse(source)?;
    let settings = serde_ignored::deserialize(deserializer, |key| unknown_keys.push(key.to_string()))?;
    Ok((settings, unknown_keys))
}

/// Builds the error for a config file that failed to parse.
pub(super) fn build_invalid_file_error(path: &Path, parse_error: impl Display) -> Diagnostic {
    let cause = rewrite_serde_message(parse_error.to_string().trim_end());
    Diagnostic::new(INVALID_CONFIG, format!("{} is not valid: {cause}", path.display()))
        .with_hint(format!("correct it with `${{EDITOR:-vi}} {}`", text::quote_shell_path(path)))
}

/// Builds the error for the user's config file, which `inspan config edit` opens.
pub(super) fn build_invalid_user_config_error(path: &Path, parse_error: impl Display) -> Error {
    build_invalid_file_error(path, parse_error).with_hint("correct it with `inspan config edit`").into()
}

/// Replaces the Rust type names in a serde error message with descriptions of the accepted values.
pub fn rewrite_serde_message(message: &str) -> String {
    const REPLACEMENTS: [(&str, &str); 6] = [
        ("expected a sequence", "expected a list"),
        ("expected a nonzero u16", "expected a number from 1 to 65535"),
        ("expected u32", "expected a whole number from 0 to 4294967295"),
        ("expected u64", "expected a whole number, 0 or more"),
        ("expected a boolean", "expected true or false"),
        ("unknown variant", "unknown choice"),
    ];
    REPLACEMENTS.iter().fold(message.into(), |message, (pattern, replacement)| message.replace(pattern, replacement))
}
