//! Finds, creates and edits merge requests, and fetches their statuses.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::common::error::{Result, get_error_code};
use crate::forge::api::{ApiRequest, Method, encode_url_component};
use crate::forge::gitlab::project::{ProjectApi, RestMergeRequest, get_project_path};
use crate::forge::gitlab::{graphql_status, rest_status};
use crate::forge::interface::FORGE_REQUEST_FAILED;
use crate::forge::types::{ForgeRepository, HeadBranch, PullRequestDraft, PullRequestEdit, PullRequestStatus};

const DRAFT_PREFIX: &str = "Draft: ";

/// The quick actions that a description may run. Templates use them, and they change only metadata.
const ALLOWED_QUICK_ACTIONS: [&str; 9] =
    ["assign", "assign_reviewer", "cc", "draft", "label", "labels", "milestone", "request_review", "reviewer"];

/// Returns the status of each of `numbers` that exists.
pub fn fetch_statuses(api: &ProjectApi, numbers: &[u64]) -> Result<Vec<PullRequestStatus>> {
    let mut statuses = Vec::new();
    for batch in numbers.chunks(graphql_status::MAX_BATCH_SIZE) {
        let snapshots = match graphql_status::fetch_snapshots(api, batch) {
            Err(error) if get_error_code(&error) == FORGE_REQUEST_FAILED => {
                log::debug!("using the REST API: {error:#}");
                rest_status::fetch_snapshots(api, batch)?
            }
            result => result?,
        };
        for snapshot in snapshots {
            statuses.push(snapshot.into_status(api)?);
        }
    }
    Ok(statuses)
}

/// Finds the newest merge request of `head`, and prefers an open one.
pub fn find_merge_request(api: &ProjectApi, head: &HeadBranch) -> Result<Option<PullRequestStatus>> {
    find_preferred_match(api, head)?.map(|merge_request| fetch_status(api, merge_request.iid)).transpose()
}

/// Creates a merge request, unless `draft.head` has an open one. GitLab would accept a second one for another base.
pub fn create_merge_request(api: &ProjectApi, draft: &PullRequestDraft) -> Result<PullRequestStatus> {
    if let Some(existing) = find_preferred_match(api, &draft.head)?.filter(is_open) {
        return fetch_status(api, existing.iid);
    }
    let mut body = json!({
        "source_branch": draft.head.branch,
        "target_branch": draft.base,
        "title": format_title(&draft.title, draft.is_draft),
        "description": escape_quick_actions(&draft.body),
    });
    if draft.head.repository != api.repository {
        body["target_project_id"] = fetch_project_id(api, &api.repository)?.into();
    }
    let request =
        ApiRequest::write(Method::Post, format!("{}/merge_requests", get_project_path(&draft.head.repository)), body);
    match api.client.send(&request).and_then(|response| response.parse_json::<RestMergeRequest>()) {
        Ok(created) => fetch_status(api, created.iid),
        // Another process may have created it, or only the response was lost.
        Err(error) => match find_preferred_match(api, &draft.head) {
            Ok(Some(existing)) if is_open(&existing) => fetch_status(api, existing.iid),
            _ => Err(error),
        },
    }
}

/// Changes the fields that `edit` sets. A draft stays one, although GitLab stores that in the title.
pub fn edit_merge_request(api: &ProjectApi, number: u64, edit: &PullRequestEdit) -> Result<()> {
    let mut body = json!({});
    if let Some(base) = &edit.base {
        body["target_branch"] = base.as_str().into();
    }
    if let Some(title) = &edit.title {
        body["title"] = format_title(title, api.fetch_merge_request(number)?.draft == Some(true)).into();
    }
    if let Some(description) = &edit.body {
        body["description"] = escape_quick_actions(description).into();
    }
    if body != json!({}) {
        api.client
            .send(&ApiRequest::write(Method::Put, api.get_merge_request_path(number), body))?
            .require_success()?;
    }
    Ok(())
}

fn is_open(merge_request: &RestMergeRequest) -> bool {
    matches!(merge_request.state.as_str(), "opened" | "locked")
}

fn fetch_status(api: &ProjectApi, number: u64) -> Result<PullRequestStatus> {
    let status = fetch_statuses(api, &[number])?.pop();
    status.ok_or_else(|| api.build_request_error(&format!("merge request !{number} does not exist")))
}

fn fetch_project_id(api: &ProjectApi, repository: &ForgeRepository) -> Result<u64> {
    let id = api.client.fetch_json::<Value>(&get_project_path(repository))?["id"].as_u64();
    id.ok_or_else(|| api.build_request_error(&format!("the project {} has no `id`", repository.path)))
}

/// Searches the merge requests of `head`. The filter `source_branch` also matches branches of that name in other forks.
fn find_preferred_match(api: &ProjectApi, head: &HeadBranch) -> Result<Option<RestMergeRequest>> {
    let fork_id = (head.repository != api.repository).then(|| fetch_project_id(api, &head.repository)).transpose()?;
    let branch = encode_url_component(head.branch.as_str());
    let path = format!("{}/merge_requests?source_branch={branch}&per_page=100", api.get_path());
    let candidates: Vec<RestMergeRequest> = api.client.fetch_all_pages(&path)?;
    Ok(candidates
        .into_iter()
        .filter(|candidate| candidate.source_branch == head.branch.as_str())
        .filter(|candidate| candidate.source_project_id == fork_id.or(candidate.target_project_id))
        .max_by_key(|candidate| (is_open(candidate), candidate.iid)))
}

fn format_title(title: &str, is_draft: bool) -> String {
    if is_draft && !title.starts_with(DRAFT_PREFIX) { format!("{DRAFT_PREFIX}{title}") } else { title.into() }
}

/// Escapes each line such as `/merge`, which GitLab would run as the user. A description can quote an issue or an agent.
fn escape_quick_actions(description: &str) -> String {
    static QUICK_ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^([ \t]*)/(\w+)([ \t]|$)").expect("the pattern is valid"));
    let escape_match = |captures: &Captures| {
        let backslash = if ALLOWED_QUICK_ACTIONS.contains(&&captures[2]) { "" } else { "\\" };
        format!("{}{backslash}/{}{}", &captures[1], &captures[2], &captures[3])
    };
    QUICK_ACTION.replace_all(&description.replace('\r', ""), escape_match).into_owned()
}
