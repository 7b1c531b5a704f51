//! The roles that determine what a team member may do.

use serde::{Deserialize, Serialize};

use crate::common::sql::text_column;

/// The function of a member in its team. Builders and reviewers are the team's workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// Gives assignments, and is the only member that exchanges mail with the workers.
    Lead,
    /// Commits changes on its own branch.
    Builder,
    /// Reviews commits in a worktree with a detached `HEAD`.
    Reviewer,
}
text_column!(Role);
