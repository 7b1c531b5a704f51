//! The options and the outcome that all kinds of merges share.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::refs::CommitId;

/// How a branch's commits are added to the target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMethod {
    /// Creates a merge commit, even if a fast-forward is possible.
    Merge,
    /// Creates one commit. Without `message`, the message is derived from the branch's commits.
    Squash { message: Option<String> },
    /// Rebases the branch onto the target, and fast-forwards the target.
    Rebase,
}

/// What happens to a checkout when a merge or rebase in it conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConflictPolicy {
    /// Leaves the checkout unchanged.
    #[default]
    Abort,
    /// Leaves the operation in progress, so that the conflicts can be resolved.
    Keep,
}

/// The result of a merge or rebase.
#[derive(Debug)]
pub enum MergeOutcome {
    /// Holds the resulting commit.
    Merged(CommitId),
    /// The destination already has all the changes.
    AlreadyMerged,
    /// Holds the conflicting paths.
    Conflicts(Vec<PathBuf>),
}
