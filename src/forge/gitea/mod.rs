//! The client of Gitea and Forgejo, through `tea api`.

mod checks;
mod comments;
mod logs;
mod merge;
mod model;
mod repository;
mod status;

use serde::Deserialize;
use serde_json::{Value, json};

use self::model::{PullRequest, deserialize_null_as_default};
use self::repository::{PAGE_SIZE, RepositoryApi};
use crate::common::error::Result;
use crate::forge::api::{ApiClient, ApiRequest, Method, encode_url_component};
use crate::forge::interface::Forge;
use crate::forge::types::{
    FailedCheck, ForgeMergeOutcome, ForgeMergeRequest, ForgeRepository, HeadBranch, Issue, PullRequestDraft,
    PullRequestEdit, PullRequestStatus, ReviewComment,
};

/// The title prefix that marks a draft under Gitea's default settings.
const DRAFT_PREFIX: &str = "WIP: ";

/// One repository on Gitea or Forgejo.
pub struct GiteaClient {
    client: RepositoryApi,
}

#[derive(Deserialize)]
struct IssueEntry {
    number: u64,
    html_url: String,
    title: String,
    body: String,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl GiteaClient {
    /// Creates the client of `repository`.
    pub fn new(api: ApiClient, repository: ForgeRepository) -> Self {
        Self { client: RepositoryApi { api, repository } }
    }

    /// Returns the number of the newest of `pull_requests` that proposes `head`.
    fn find_newest_number(&self, pull_requests: Vec<PullRequest>, head: &HeadBranch) -> Option<u64> {
        let has_head = |pull_request: &PullRequest| {
            let is_same_repository = match self.is_fork(head) {
                true => pull_request.head.repo.full_name.eq_ignore_ascii_case(&head.repository.path),
                false => pull_request.head.repo_id == pull_request.base.repo_id,
            };
            is_same_repository && pull_request.head.label == head.branch.as_str()
        };
        pull_requests.into_iter().filter(has_head).map(|pull_request| pull_request.number).max()
    }

    /// Finds the open pull request of `head`. Gitea can filter by the head only together with the base.
    fn find_open_number(&self, head: &HeadBranch) -> Result<Option<u64>> {
        let path = self.client.format_path(format!("pulls?state=open&limit={PAGE_SIZE}"));
        Ok(self.find_newest_number(self.client.api.fetch_all_pages(path)?, head))
    }

    fn is_fork(&self, head: &HeadBranch) -> bool {
        !head.repository.path.eq_ignore_ascii_case(&self.client.repository.path)
    }

    fn fetch_status(&self, number: u64) -> Result<PullRequestStatus> {
        Ok(status::build_statuses(&self.client, &[self.client.require_pull_request(number)?])?.remove(0))
    }
}

impl Forge for GiteaClient {
    /// Among the closed pull requests, it searches only the page of those that were updated last.
    fn find_pull_request(&self, head: &HeadBranch) -> Result<Option<PullRequestStatus>> {
        let mut number = self.find_open_number(head)?;
        if number.is_none() {
            let path = self.client.format_path(format!("pulls?state=closed&sort=recentupdate&limit={PAGE_SIZE}"));
            number = self.find_newest_number(self.client.api.fetch_json(path)?, head);
        }
        number.map(|number| self.fetch_status(number)).transpose()
    }

    fn create_pull_request(&self, draft: &PullRequestDraft) -> Result<PullRequestStatus> {
        // Gitea itself refuses a second pull request only if it has the same base.
        if let Some(number) = self.find_open_number(&draft.head)? {
            return self.fetch_status(number);
        }
        let head = match draft.head.repository.path.split_once('/').filter(|_| self.is_fork(&draft.head)) {
            Some((owner, _)) => format!("{owner}:{}", draft.head.branch),
            None => draft.head.branch.to_string(),
        };
        let title = format!("{}{}", if draft.is_draft { DRAFT_PREFIX } else { "" }, draft.title);
        let body = json!({ "head": head, "base": draft.base, "title": title, "body": draft.body });
        let response =
            self.client.api.send(&ApiRequest::write(Method::Post, self.client.format_path("pulls"), body))?;
        match response.status {
            409 => self.fetch_status(self.find_open_number(&draft.head)?.ok_or_else(|| response.build_error())?),
            _ => self.fetch_status(response.parse_json::<PullRequest>()?.number),
        }
    }

    fn edit_pull_request(&self, number: u64, edit: &PullRequestEdit) -> Result<()> {
        let mut title = edit.title.clone();
        if let Some(title) = title.as_mut().filter(|title| !title.starts_with(DRAFT_PREFIX))
            && self.client.require_pull_request(number)?.pull_request.draft
        {
            title.insert_str(0, DRAFT_PREFIX);
        }
        let fields = [("base", json!(edit.base)), ("title", json!(title)), ("body", json!(edit.body))];
        let body: Value = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
        let request = ApiRequest::write(Method::Patch, self.client.format_path(format!("pulls/{number}")), body);
        self.client.api.send(&request)?.require_success().map(drop)
    }

    fn fetch_statuses(&self, numbers: &[u64]) -> Result<Vec<PullRequestStatus>> {
        status::fetch_statuses(&self.client, numbers)
    }

    fn list_comments(&self, number: u64) -> Result<Vec<ReviewComment>> {
        comments::list_comments(&self.client, number)
    }

    fn fetch_check_log(&self, check: &FailedCheck) -> Result<Option<String>> {
        logs::fetch_job_log(&self.client, check)
    }

    fn merge_pull_request(&self, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome> {
        merge::merge_pull_request(&self.client, request)
    }

    fn list_open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        // Gitea splits this filter at commas, and ignores a label that it does not know.
        let filter = encode_url_component(label.filter(|label| !label.contains(',')).unwrap_or_default());
        let path = self.client.format_path(format!("issues?state=open&type=issues&labels={filter}&limit={PAGE_SIZE}"));
        let to_issue = |entry: IssueEntry| Issue {
            number: entry.number,
            url: entry.html_url,
            title: entry.title,
            body: entry.body,
            labels: entry.labels.into_iter().map(|label| label.name).collect(),
        };
        let mut issues: Vec<Issue> = self.client.api.fetch_all_pages(path)?.into_iter().map(to_issue).collect();
        issues
            .retain(|issue| label.is_none_or(|label| issue.labels.iter().any(|name| name.eq_ignore_ascii_case(label))));
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }
}
