//! GitLab, also self-managed, through `glab api`. A pull request is a merge request there, and its number is the `iid`.

mod comments;
mod graphql_status;
mod merge;
mod merge_requests;
mod project;
mod rest_status;
mod status;

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::common::error::Result;
use crate::forge::api::{ApiClient, ApiRequest, encode_url_component};
use crate::forge::gitlab::project::ProjectApi;
use crate::forge::interface::Forge;
use crate::forge::types::{
    FailedCheck, ForgeMergeOutcome, ForgeMergeRequest, ForgeRepository, HeadBranch, Issue, PullRequestDraft,
    PullRequestEdit, PullRequestStatus, ReviewComment,
};

/// One project on GitLab.
pub struct GitLabClient {
    api: ProjectApi,
}

#[derive(Deserialize)]
struct RestIssue {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
}

impl GitLabClient {
    /// Creates a client for `repository`. It sends no request.
    pub fn new(api: ApiClient, repository: ForgeRepository) -> Self {
        Self { api: ProjectApi { client: api, repository } }
    }
}

impl Forge for GitLabClient {
    fn find_pull_request(&self, head: &HeadBranch) -> Result<Option<PullRequestStatus>> {
        merge_requests::find_merge_request(&self.api, head)
    }

    fn create_pull_request(&self, draft: &PullRequestDraft) -> Result<PullRequestStatus> {
        merge_requests::create_merge_request(&self.api, draft)
    }

    fn edit_pull_request(&self, number: u64, edit: &PullRequestEdit) -> Result<()> {
        merge_requests::edit_merge_request(&self.api, number, edit)
    }

    fn fetch_statuses(&self, numbers: &[u64]) -> Result<Vec<PullRequestStatus>> {
        merge_requests::fetch_statuses(&self.api, numbers)
    }

    fn list_comments(&self, number: u64) -> Result<Vec<ReviewComment>> {
        comments::list_comments(&self.api, number)
    }

    fn fetch_check_log(&self, check: &FailedCheck) -> Result<Option<String>> {
        static SECTION_MARKER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"section_(start|end):\d+:[^\r\n]*\r").expect("the pattern is valid"));
        let Some(job_id) = &check.job_id else { return Ok(None) };
        let response = self.api.client.send(&ApiRequest::get(self.api.get_job_path(job_id) + "/trace"))?;
        if matches!(response.status, 403 | 404) {
            return Ok(None);
        }
        let body = response.require_success()?.body;
        Ok(Some(SECTION_MARKER.replace_all(&String::from_utf8_lossy(&body), "").into_owned()))
    }

    fn merge_pull_request(&self, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome> {
        merge::merge_pull_request(&self.api, request)
    }

    fn list_open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let filter = label.map(|label| format!("&labels={}", encode_url_component(label))).unwrap_or_default();
        let path =
            format!("{}/issues?state=opened&order_by=created_at&sort=asc&per_page=100{filter}", self.api.get_path());
        let issues: Vec<RestIssue> = self.api.client.fetch_all_pages(&path)?;
        let convert_issue = |issue: RestIssue| Issue {
            number: issue.iid,
            url: issue.web_url,
            title: issue.title,
            body: issue.description.unwrap_or_default(),
            labels: issue.labels,
        };
        Ok(issues.into_iter().map(convert_issue).collect())
    }
}
