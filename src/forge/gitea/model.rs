//! The fields of Gitea's JSON objects that inspan reads.

use serde::{Deserialize, Deserializer};

use crate::common::error::{Diagnostic, Result};
use crate::forge::interface::FORGE_REQUEST_FAILED;
use crate::git::refs::CommitId;

/// A user or an organization.
#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
}

/// A repository, with its merge settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Repository {
    pub full_name: String,
    pub html_url: String,
    pub default_branch: String,
    /// The time of the last push to any branch, or of a later change of the settings.
    pub updated_at: String,
    pub has_actions: bool,
    pub default_merge_style: String,
    pub default_delete_branch_after_merge: bool,
    pub allow_merge_commits: bool,
    pub allow_squash_merge: bool,
    pub allow_rebase: bool,
    pub allow_rebase_explicit: bool,
    pub allow_fast_forward_only_merge: bool,
}

/// The base or the head of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct PullRequestEnd {
    /// The name of the branch, also after it has been deleted.
    pub label: String,
    /// Empty if the commit is unknown.
    pub sha: String,
    pub repo_id: i64,
    /// The default value for a fork that has been deleted.
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    pub repo: Repository,
}

/// A pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub merged: bool,
    /// `false` for a conflict, but also for a draft and while Gitea tests the merge.
    pub mergeable: bool,
    pub merge_base: String,
    pub comments: u64,
    pub updated_at: String,
    pub base: PullRequestEnd,
    pub head: PullRequestEnd,
}

impl PullRequest {
    /// Returns whether it is neither merged nor closed.
    pub fn is_open(&self) -> bool {
        self.state == "open" && !self.merged
    }

    /// Parses a branch name or a commit id that Gitea reported for this pull request.
    pub fn parse_field<T: std::str::FromStr<Err: std::fmt::Display>>(&self, text: &str) -> Result<T> {
        text.parse().map_err(|error| {
            let message = format!("cannot read pull request #{}: {error}", self.number);
            Diagnostic::new(FORGE_REQUEST_FAILED, message).into()
        })
    }
}

/// The rules that protect a branch, as a user without administrator rights can read them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct BranchRules {
    pub enable_status_check: bool,
    /// Glob patterns, each of which must match a successful status.
    #[serde(deserialize_with = "deserialize_null_as_default")]
    pub status_check_contexts: Vec<String>,
    pub required_approvals: usize,
}

/// The newest status of each context of a commit.
#[derive(Debug, Deserialize)]
pub struct CombinedStatus {
    #[serde(deserialize_with = "deserialize_null_as_default")]
    pub statuses: Vec<CommitStatus>,
}

/// One report of a check.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct CommitStatus {
    /// Counts the statuses of one commit.
    pub id: u64,
    pub status: String,
    pub context: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub target_url: String,
}

/// A review, or a request for one.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Review {
    pub id: u64,
    /// `None` for a request to a team.
    pub user: Option<User>,
    pub state: String,
    pub body: String,
    /// Whether it counts for the branch's rules: it is the newest verdict of a user who may give one.
    pub official: bool,
    /// Whether the diff has changed since.
    pub stale: bool,
    pub dismissed: bool,
    pub comments_count: u64,
    pub submitted_at: String,
}

/// A comment in the conversation, or on a line of the diff.
#[derive(Debug, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub user: Option<User>,
    pub body: String,
    pub created_at: String,
    pub path: Option<String>,
    /// The line in the new file, or 0.
    #[serde(default)]
    pub position: u64,
    /// The line in the old file, or 0.
    #[serde(default)]
    pub original_position: u64,
    pub resolver: Option<User>,
}

/// A commit, or the target of a ref.
#[derive(Debug, Deserialize)]
pub struct GitObject {
    pub sha: CommitId,
}

/// Parses one of Gitea's timestamps, which are in the server's time zone. An unreadable one becomes the epoch.
pub fn parse_timestamp(text: &str) -> jiff::Timestamp {
    text.parse().unwrap_or_default()
}

/// Deserializes a field for which Go writes `null` in place of an empty value.
pub fn deserialize_null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
