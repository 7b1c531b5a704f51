//! The `[update]` settings.

use serde::{Deserialize, Serialize};

/// Settings for `inspan update`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct UpdateSettings {
    /// A directory or an https URL that holds `SHA256SUMS`, its signature and the archives.
    pub location: Option<String>,
    /// The minisign key that releases are signed with.
    pub public_key: Option<String>,
}
