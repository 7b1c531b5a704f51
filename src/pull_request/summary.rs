//! A pull request as lists and `--json` show it.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::common::name::Name;
use crate::common::text::strip_control_characters;
use crate::forge::types::{ChecksState, PullRequestState, ReviewState};
use crate::git::refs::{Branch, CommitId};
use crate::pull_request::record::{PullRequestRecord, is_open_state};

/// A value that the forge has reported. It is `None`, and shown as `unknown`, after a failed query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reported<T>(pub Option<T>);

impl<T: fmt::Display> fmt::Display for Reported<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(formatter),
            None => formatter.write_str("unknown"),
        }
    }
}

impl<T: fmt::Display> Serialize for Reported<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Reported<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::from_value(String::deserialize(deserializer)?.into()).ok()))
    }
}

/// One pull request. It displays as `#12 open, checks failed`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequestSummary {
    pub workspace: Name,
    pub number: u64,
    pub url: String,
    pub base: Branch,
    /// The commit that `checks` applies to.
    pub commit: CommitId,
    pub state: Reported<PullRequestState>,
    pub checks: Reported<ChecksState>,
    pub review: Reported<ReviewState>,
    /// The forge or the watchdog will merge it once the rules allow that.
    #[serde(rename = "auto_merge")]
    pub is_merge_scheduled: bool,
}

impl PullRequestRecord {
    /// Returns its summary, for the workspace `workspace_name`.
    pub fn to_summary(&self, workspace_name: &Name) -> PullRequestSummary {
        let known_status = self.get_known_status();
        PullRequestSummary {
            workspace: workspace_name.clone(),
            number: self.status.number,
            url: strip_control_characters(&self.status.url).into_owned(),
            base: self.status.base.clone(),
            commit: self.status.head_commit.clone(),
            state: Reported(known_status.map(|status| status.state)),
            checks: Reported(known_status.map(|status| status.checks)),
            review: Reported(known_status.map(|status| status.review)),
            is_merge_scheduled: self.is_open() && (self.status.is_merge_scheduled || self.requested_merge.is_some()),
        }
    }
}

impl fmt::Display for PullRequestSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{} {}", self.number, self.state)?;
        if !self.state.0.is_some_and(is_open_state) {
            return Ok(());
        }
        if self.checks.0 != Some(ChecksState::None) {
            write!(formatter, ", checks {}", self.checks)?;
        }
        if self.review.0 != Some(ReviewState::None) {
            write!(formatter, ", {}", self.review)?;
        }
        Ok(())
    }
}
