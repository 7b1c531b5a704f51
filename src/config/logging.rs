//! The `[log]` settings.

use log::LevelFilter;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const LEVEL_NAMES: &[&str] = &["off", "error", "warn", "info", "debug", "trace"];

/// Settings for inspan's own log files.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct LogSettings {
    #[serde(serialize_with = "serialize_level", deserialize_with = "deserialize_level")]
    pub level: LevelFilter,
    pub retention_days: u32,
    /// Whether the log includes the input that is sent to panes.
    pub trace_input: bool,
}

impl Default for LogSettings {
    fn default() -> Self {
        Self { level: LevelFilter::Info, retention_days: 14, trace_input: false }
    }
}

/// Serializes `level` in lower case, like the other enumerated settings.
fn serialize_level<S: Serializer>(level: &LevelFilter, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&level.as_str().to_lowercase())
}

/// Deserializes a level name, ignoring case.
fn deserialize_level<'de, D: Deserializer<'de>>(deserializer: D) -> Result<LevelFilter, D::Error> {
    let name = String::deserialize(deserializer)?;
    name.parse().map_err(|_| Error::unknown_variant(&name, LEVEL_NAMES))
}
