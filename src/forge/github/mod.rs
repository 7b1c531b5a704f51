//! GitHub and GitHub Enterprise Server, through `gh api`.

mod checks;
mod comments;
mod graphql;
mod issues;
mod merge;
mod pull_requests;
mod rules;
mod status;

use crate::common::error::Result;
use crate::forge::api::ApiClient;
use crate::forge::github::graphql::RepositoryApi;
use crate::forge::interface::Forge;
use crate::forge::types::{
    FailedCheck, ForgeMergeOutcome, ForgeMergeRequest, ForgeRepository, HeadBranch, Issue, PullRequestDraft,
    PullRequestEdit, PullRequestStatus, ReviewComment,
};

/// One repository on GitHub.
pub struct GitHubClient {
    api: RepositoryApi,
}

impl GitHubClient {
    /// Creates a client for `repository`. It sends no request.
    pub fn new(api: ApiClient, repository: ForgeRepository) -> Self {
        Self { api: RepositoryApi { client: api, repository } }
    }
}

impl Forge for GitHubClient {
    fn find_pull_request(&self, head: &HeadBranch) -> Result<Option<PullRequestStatus>> {
        pull_requests::find_pull_request(&self.api, head)
    }

    fn create_pull_request(&self, draft: &PullRequestDraft) -> Result<PullRequestStatus> {
        pull_requests::create_pull_request(&self.api, draft)
    }

    fn edit_pull_request(&self, number: u64, edit: &PullRequestEdit) -> Result<()> {
        pull_requests::edit_pull_request(&self.api, number, edit)
    }

    fn fetch_statuses(&self, numbers: &[u64]) -> Result<Vec<PullRequestStatus>> {
        status::fetch_statuses(&self.api, numbers)
    }

    fn list_comments(&self, number: u64) -> Result<Vec<ReviewComment>> {
        comments::list_comments(&self.api, number)
    }

    fn fetch_check_log(&self, check: &FailedCheck) -> Result<Option<String>> {
        checks::fetch_check_log(&self.api, check)
    }

    fn merge_pull_request(&self, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome> {
        merge::merge_pull_request(&self.api, request)
    }

    fn list_open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        issues::list_open_issues(&self.api, label)
    }
}
