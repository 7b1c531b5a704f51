//! The kinds of forge, which both the settings and the forge clients name.

use serde::{Deserialize, Serialize};

/// The software that a forge runs. Forgejo has Gitea's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    #[serde(alias = "forgejo")]
    Gitea,
}
