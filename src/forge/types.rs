//! The data that every forge has, in a form that does not depend on the forge.

use serde::{Deserialize, Serialize};

pub use crate::common::forge_kind::ForgeKind;
use crate::git::refs::{Branch, CommitId};

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ForgeRepository {
    /// The host of the web interface, with its port if that is not the default.
    pub host: String,
    /// `OWNER/NAME`. On GitLab, the owner can be a path of several groups.
    pub path: String,
}

/// The branch that a pull request proposes. Its repository can be a fork.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeadBranch {
    pub repository: ForgeRepository,
    pub branch: Branch,
}

/// The content of a pull request that is to be created.
#[derive(Clone, Debug)]
pub struct PullRequestDraft {
    pub head: HeadBranch,
    pub base: Branch,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

/// The fields of a pull request to change. `None` keeps a field.
#[derive(Clone, Debug, Default)]
pub struct PullRequestEdit {
    pub base: Option<Branch>,
    pub title: Option<String>,
    pub body: Option<String>,
}

/// Whether a pull request is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PullRequestState {
    Open,
    Draft,
    Merged,
    Closed,
}

/// The combined result of the checks of a pull request's head commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ChecksState {
    /// The commit has no checks, and the repository shows no sign of CI.
    None,
    /// A check is running, or one that is expected has not reported yet.
    Pending,
    Passed,
    Failed,
}

/// The combined verdict of the reviewers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewState {
    None,
    Approved,
    ChangesRequested,
}

/// A pull request as the forge reported it at one time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestStatus {
    pub number: u64,
    pub url: String,
    pub base: Branch,
    /// The commit that `checks` applies to. After a merge, it is the commit that was merged.
    pub head_commit: CommitId,
    pub state: PullRequestState,
    pub checks: ChecksState,
    pub review: ReviewState,
    /// `false` also while the forge has not determined it.
    pub has_conflicts: bool,
    /// The forge will merge it by itself: it is in a merge queue, or is set to merge automatically.
    pub is_merge_scheduled: bool,
    pub failed_checks: Vec<FailedCheck>,
    /// An opaque value that changes whenever a comment or a review may have been added.
    pub comments_version: String,
}

/// One failed check of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCheck {
    /// Identifies this run of the check within the repository. A rerun has another id.
    pub id: String,
    pub name: String,
    pub description: String,
    pub url: Option<String>,
    /// The forge's own id of a job that has a log.
    pub job_id: Option<String>,
}

/// A published review comment, review summary or conversation comment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewComment {
    /// Identifies the comment within the repository.
    pub id: String,
    pub author: String,
    pub has_write_access: bool,
    pub body: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    /// The verdict of a review summary. It is `None` for any other comment.
    pub verdict: ReviewState,
    pub is_resolved: bool,
}

/// How the forge adds a pull request's commits to its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ForgeMergeMethod {
    Merge,
    Squash,
    Rebase,
}

/// A request to merge exactly one commit, within the forge's rules.
#[derive(Clone, Debug)]
pub struct ForgeMergeRequest {
    pub number: u64,
    pub expected_head: CommitId,
    /// `None` selects a method that the repository allows.
    pub method: Option<ForgeMergeMethod>,
    /// Asks the forge to merge once its rules allow that. A forge that cannot limit this to `expected_head` refuses.
    pub is_automatic: bool,
}

/// The result of a [`ForgeMergeRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForgeMergeOutcome {
    Merged,
    /// The pull request is in the forge's merge queue, or is set to merge automatically.
    Scheduled,
    /// The pull request has another head than the expected one.
    HeadChanged,
    /// The forge's rules require the head to contain the newest commit of the base, and it does not.
    BehindBase,
    /// The forge's rules do not allow the merge now. `reason` is the forge's own text.
    Refused {
        reason: String,
    },
}

/// An open issue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
}
