//! Derives the status of a merge request from what the GraphQL API or the REST API reports.

use crate::common::error::Result;
use crate::forge::api::encode_url_component;
use crate::forge::gitlab::project::ProjectApi;
use crate::forge::types::{ChecksState, FailedCheck, PullRequestState, PullRequestStatus, ReviewState};
use crate::git::refs::{Branch, CommitId};

/// The values of `detailed_merge_status` that mean that a check has not reported. The APIs name the last one differently.
const CHECKS_PENDING_STATUSES: [&str; 5] =
    ["preparing", "ci_must_pass", "ci_still_running", "status_checks_must_pass", "external_status_checks"];

/// A merge request in a form that both APIs can provide. Enumerated values are in lower case.
pub struct MergeRequestSnapshot {
    pub number: u64,
    pub url: String,
    pub state: String,
    pub is_draft: bool,
    pub source_branch: String,
    /// The id of the source project, if that is not the target project.
    pub fork_id: Option<u64>,
    pub target_branch: Branch,
    /// `None` until GitLab has prepared a new merge request.
    pub head_commit: Option<CommitId>,
    pub detailed_merge_status: String,
    pub has_conflicts: bool,
    pub is_auto_merge_enabled: bool,
    pub is_approved: bool,
    pub has_requested_changes: bool,
    pub comments_version: String,
    /// The pipeline of `head_commit`, never that of an earlier commit.
    pub pipeline: Option<PipelineSnapshot>,
    /// Whether the project has CI, so that a commit without a pipeline is pending.
    pub has_ci: bool,
}

/// A pipeline with its failed jobs, except those that are allowed to fail.
pub struct PipelineSnapshot {
    pub id: String,
    pub status: String,
    pub failed_jobs: Vec<FailedCheck>,
}

/// Returns whether a pipeline on `ref_name` tests a merge of the head into the target branch, not the head itself.
pub fn is_merge_result_ref(ref_name: &str) -> bool {
    ref_name.starts_with("refs/merge-requests/") && !ref_name.ends_with("/head")
}

impl MergeRequestSnapshot {
    /// Converts the snapshot. It sends a request only if `head_commit` is `None`.
    pub fn into_status(self, api: &ProjectApi) -> Result<PullRequestStatus> {
        let state = match self.state.as_str() {
            "merged" => PullRequestState::Merged,
            "closed" => PullRequestState::Closed,
            _ if self.is_draft => PullRequestState::Draft,
            _ => PullRequestState::Open,
        };
        let is_open = matches!(state, PullRequestState::Open | PullRequestState::Draft);
        let review = if self.has_requested_changes || self.detailed_merge_status == "requested_changes" {
            ReviewState::ChangesRequested
        } else if self.is_approved {
            ReviewState::Approved
        } else {
            ReviewState::None
        };
        let checks = self.get_checks_state();
        let head_commit = match &self.head_commit {
            Some(commit) => commit.clone(),
            None => self.fetch_source_branch_tip(api)?,
        };
        let failed_checks = match self.pipeline {
            Some(pipeline) if checks == ChecksState::Failed => pipeline.into_failed_checks(),
            _ => Vec::new(),
        };
        Ok(PullRequestStatus {
            number: self.number,
            url: self.url,
            base: self.target_branch,
            head_commit,
            state,
            checks,
            review,
            has_conflicts: is_open && self.has_conflicts,
            is_merge_scheduled: is_open && self.is_auto_merge_enabled,
            failed_checks,
            comments_version: format!("{} {review}", self.comments_version),
        })
    }

    fn get_checks_state(&self) -> ChecksState {
        match self.pipeline.as_ref().map(|pipeline| pipeline.status.as_str()) {
            _ if self.head_commit.is_none() => ChecksState::Pending,
            Some("failed" | "canceled") => ChecksState::Failed,
            _ if CHECKS_PENDING_STATUSES.contains(&self.detailed_merge_status.as_str()) => ChecksState::Pending,
            Some("success") => ChecksState::Passed,
            None if !self.has_ci => ChecksState::None,
            _ => ChecksState::Pending, // includes a skipped pipeline, and one that waits for a manual job
        }
    }

    fn fetch_source_branch_tip(&self, api: &ProjectApi) -> Result<CommitId> {
        let branch = encode_url_component(&self.source_branch);
        let path = format!("{}/repository/branches/{branch}", api.get_fork_path(self.fork_id));
        let commit = api.fetch_optional_feature(&path)?["commit"]["id"].as_str().and_then(|id| id.parse().ok());
        commit.ok_or_else(|| api.build_request_error(&format!("merge request !{} has no head commit", self.number)))
    }
}

impl PipelineSnapshot {
    /// Returns the failed jobs, or else the pipeline itself, which also fails if its configuration is invalid.
    fn into_failed_checks(self) -> Vec<FailedCheck> {
        if !self.failed_jobs.is_empty() {
            return self.failed_jobs;
        }
        let description = format!("pipeline {} has the status `{}`", self.id, self.status);
        vec![FailedCheck {
            id: format!("pipeline/{}", self.id),
            name: "pipeline".into(),
            description,
            url: None,
            job_id: None,
        }]
    }
}
