//! A regular expression in the `[screen]` table of a profile.

use regex::Regex;
use serde::Deserialize;

/// A regular expression that is compiled when its profile is deserialized.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ScreenPattern {
    pub regex: Regex,
}

impl TryFrom<String> for ScreenPattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        Ok(Self { regex: Regex::new(&source)? })
    }
}

/// Returns whether `pattern` is set and matches `text`.
pub(super) fn matches_pattern(pattern: Option<&ScreenPattern>, text: &str) -> bool {
    pattern.is_some_and(|pattern| pattern.regex.is_match(text))
}
