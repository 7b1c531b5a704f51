//! The requests for one repository that several operations share.

use std::cell::Cell;

use serde::Deserialize;

use crate::common::error::{Diagnostic, Result};
use crate::forge::api::{ApiClient, ApiRequest, encode_url_component};
use crate::forge::gitea::model::{BranchRules, CombinedStatus, CommitStatus, GitObject, PullRequest, Review};
use crate::forge::interface::FORGE_REQUEST_FAILED;
use crate::forge::types::ForgeRepository;
use crate::git::refs::CommitId;

/// Gitea's default limit on the size of a page.
pub const PAGE_SIZE: usize = 50;

/// The API of one repository.
pub struct RepositoryApi {
    pub api: ApiClient,
    pub repository: ForgeRepository,
}

/// A pull request, and the server's clock when it was read.
#[derive(Clone)]
pub struct PullRequestSnapshot {
    pub pull_request: PullRequest,
    pub server_time: jiff::Timestamp,
}

#[derive(Deserialize)]
struct GitRef {
    object: GitObject,
}

impl RepositoryApi {
    /// Returns the API path of `resource` in the repository.
    pub fn format_path(&self, resource: impl std::fmt::Display) -> String {
        format!("repos/{}/{resource}", self.repository.path)
    }

    /// Fetches a pull request. It returns `None` only if the repository itself is readable.
    pub fn fetch_pull_request(&self, number: u64) -> Result<Option<PullRequestSnapshot>> {
        let response = self.api.send(&ApiRequest::get(self.format_path(format!("pulls/{number}"))))?;
        if response.status == 404 {
            // Gitea gives the same status to a login that has lost its access.
            self.api.send(&ApiRequest::get(self.format_path("pulls?limit=1")))?.require_success()?;
            return Ok(None);
        }
        Ok(Some(PullRequestSnapshot { pull_request: response.parse_json()?, server_time: response.get_server_time() }))
    }

    /// Fetches a pull request that must exist.
    pub fn require_pull_request(&self, number: u64) -> Result<PullRequestSnapshot> {
        self.fetch_pull_request(number)?.ok_or_else(|| {
            let message = format!("{} has no pull request #{number}", self.repository.path);
            Diagnostic::new(FORGE_REQUEST_FAILED, message).into()
        })
    }

    /// Returns the head of an open or closed pull request, or the commit that was merged.
    pub fn fetch_head_commit(&self, pull_request: &PullRequest) -> Result<CommitId> {
        if !pull_request.merged && !pull_request.head.sha.is_empty() {
            return pull_request.parse_field(&pull_request.head.sha);
        }
        // `head.sha` follows the branch also after the merge, whereas this ref stays.
        let path = self.format_path(format!("git/refs/pull/{}/head", pull_request.number));
        let [git_ref]: [GitRef; 1] = self.api.fetch_json(path)?;
        Ok(git_ref.object.sha)
    }

    /// Lists the newest status of each context of `commit`. It returns `None` if the repository lacks the commit, as it
    /// does for a moment after a push to a fork.
    ///
    /// The combined state that Gitea adds is not used, because it covers only one page.
    pub fn list_commit_statuses(&self, commit: &str) -> Result<Option<Vec<CommitStatus>>> {
        let path = self.format_path(format!("commits/{}/status?limit={PAGE_SIZE}", encode_url_component(commit)));
        let is_missing = Cell::new(false);
        let statuses = self.api.fetch_pages_with(&path, |response| {
            is_missing.set(response.status == 404);
            if is_missing.get() { Ok(Vec::new()) } else { Ok(response.parse_json::<CombinedStatus>()?.statuses) }
        })?;
        Ok((!is_missing.get()).then_some(statuses))
    }

    /// Lists the reviews of a pull request, without the login's own unpublished one.
    pub fn list_reviews(&self, number: u64) -> Result<Vec<Review>> {
        let path = self.format_path(format!("pulls/{number}/reviews?limit={PAGE_SIZE}"));
        let mut reviews: Vec<Review> = self.api.fetch_all_pages(path)?;
        reviews.retain(|review| review.state != "PENDING");
        Ok(reviews)
    }

    /// Fetches the rules of a branch. One that has been deleted has none.
    pub fn fetch_branch_rules(&self, branch: &str) -> Result<BranchRules> {
        let path = self.format_path(format!("branches/{}", encode_url_component(branch)));
        Ok(self.api.fetch_optional_json(path)?.unwrap_or_default())
    }
}
