//! Finds, creates and edits pull requests.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::error::Result;
use crate::forge::github::graphql::{Connection, MutationOutcome, RepositoryApi, split_repository_path};
use crate::forge::github::status::fetch_statuses;
use crate::forge::types::{HeadBranch, PullRequestDraft, PullRequestEdit, PullRequestStatus};

const HEAD_QUERY: &str = "
query PullRequestsOfHead(
  $owner: String!, $name: String!, $headOwner: String!, $headName: String!, $branch: String!, $cursor: String
) {
  head: repository(owner: $headOwner, name: $headName) { id nameWithOwner }
  repository(owner: $owner, name: $name) {
    id
    pullRequests(headRefName: $branch, first: 100, after: $cursor, orderBy: { field: CREATED_AT, direction: DESC }) {
      pageInfo { hasNextPage endCursor }
      nodes { number state isCrossRepository headRepository { nameWithOwner } }
    }
  }
}";

const ID_QUERY: &str = "
query PullRequestId($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { id } }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    number: u64,
    state: String,
    is_cross_repository: bool,
    #[serde(default)]
    head_repository: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeadRepository {
    id: String,
    /// The current path. It differs from that in the remote's URL if the repository was renamed.
    name_with_owner: String,
}

struct HeadSearchResult {
    repository_id: Value,
    head_repository: HeadRepository,
    open_number: Option<u64>,
    newest_number: Option<u64>,
}

/// Finds the newest pull request of `head`, and prefers an open one.
pub fn find_pull_request(api: &RepositoryApi, head: &HeadBranch) -> Result<Option<PullRequestStatus>> {
    let result = search_head(api, head)?;
    result.open_number.or(result.newest_number).map(|number| fetch_status(api, number)).transpose()
}

/// Creates a pull request, unless `draft.head` has an open one. GitHub would accept a second one for another base.
pub fn create_pull_request(api: &RepositoryApi, draft: &PullRequestDraft) -> Result<PullRequestStatus> {
    let result = search_head(api, &draft.head)?;
    if let Some(number) = result.open_number {
        return fetch_status(api, number);
    }
    let mut input = json!({
        "repositoryId": result.repository_id,
        "baseRefName": draft.base,
        "headRefName": draft.head.branch,
        "title": draft.title,
        "body": draft.body,
        "draft": draft.is_draft,
    });
    if draft.head.repository != api.repository {
        let HeadRepository { id, name_with_owner } = result.head_repository;
        let owner = name_with_owner.split('/').next().unwrap_or_default();
        input["headRefName"] = format!("{owner}:{}", draft.head.branch).into();
        input["headRepositoryId"] = id.into();
    }
    let error = match api.run_mutation("createPullRequest", "CreatePullRequestInput", input, "pullRequest { number }") {
        Ok(MutationOutcome::Applied { payload }) => {
            return fetch_status(api, api.parse_value(&payload["pullRequest"]["number"])?);
        }
        Ok(MutationOutcome::Rejected { reason }) => api.build_request_error(&reason),
        Err(error) => error,
    };
    // Another process may have created it, or only the response was lost.
    match search_head(api, &draft.head) {
        Ok(HeadSearchResult { open_number: Some(number), .. }) => fetch_status(api, number),
        _ => Err(error),
    }
}

/// Changes the fields that `edit` sets.
pub fn edit_pull_request(api: &RepositoryApi, number: u64, edit: &PullRequestEdit) -> Result<()> {
    let pull_request: Value = api.parse_pull_request(&api.run_query(ID_QUERY, json!({ "number": number }))?, number)?;
    let mut input = json!({ "pullRequestId": pull_request["id"] });
    let base = edit.base.as_ref().map(ToString::to_string);
    for (field, value) in [("baseRefName", &base), ("title", &edit.title), ("body", &edit.body)] {
        if let Some(value) = value {
            input[field] = value.as_str().into();
        }
    }
    match api.run_mutation("updatePullRequest", "UpdatePullRequestInput", input, "clientMutationId")? {
        MutationOutcome::Applied { .. } => Ok(()),
        MutationOutcome::Rejected { reason } => Err(api.build_request_error(&reason)),
    }
}

fn fetch_status(api: &RepositoryApi, number: u64) -> Result<PullRequestStatus> {
    let status = fetch_statuses(api, &[number])?.pop();
    status.ok_or_else(|| api.build_request_error(&format!("pull request #{number} does not exist")))
}

/// Searches the pull requests of `head`. The filter `headRefName` also matches branches of that name in other forks.
fn search_head(api: &RepositoryApi, head: &HeadBranch) -> Result<HeadSearchResult> {
    let (head_owner, head_name) = split_repository_path(&head.repository);
    let mut variables = json!({ "headOwner": head_owner, "headName": head_name, "branch": head.branch });
    let mut newest_number = None;
    loop {
        let data = api.run_query(HEAD_QUERY, variables.clone())?;
        let head_repository: HeadRepository = api.parse_value(&data["head"])?;
        let page: Connection<Candidate> = api.parse_value(&data["repository"]["pullRequests"])?;
        let matches_head = |candidate: &&Candidate| match candidate.head_repository["nameWithOwner"].as_str() {
            Some(path) => path == head_repository.name_with_owner,
            None => !candidate.is_cross_repository && head.repository == api.repository,
        };
        let iter_matches = || page.iter_nodes().filter(matches_head);
        let open_number = iter_matches().filter(|node| node.state == "OPEN").map(|node| node.number).max();
        newest_number = newest_number.max(iter_matches().map(|node| node.number).max());
        match page.get_next_cursor() {
            Some(cursor) if open_number.is_none() => variables["cursor"] = cursor.into(),
            _ => {
                let repository_id = data["repository"]["id"].clone();
                return Ok(HeadSearchResult { repository_id, head_repository, open_number, newest_number });
            }
        }
    }
}
