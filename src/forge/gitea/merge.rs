//! Merges a pull request within the branch's rules. `force_merge`, an administrator's bypass, is never sent.

use std::time::Duration;

use serde_json::{Value, json};

use crate::common::error::Result;
use crate::forge::api::{ApiRequest, ApiResponse, Method};
use crate::forge::gitea::model::{PullRequest, Repository};
use crate::forge::gitea::repository::RepositoryApi;
use crate::forge::types::{ForgeMergeMethod, ForgeMergeOutcome, ForgeMergeRequest};

/// Gitea's refusal while it tests the merge, which it does after every push to the head or the base.
const MERGE_TEST_REFUSAL: &str = "Please try again later";
/// The delays after each attempt that fails with [`MERGE_TEST_REFUSAL`].
const MERGE_TEST_DELAY_SECONDS: [u64; 5] = [1, 1, 2, 3, 5];

/// Merges the pull request if its head is the expected one.
///
/// It never schedules a merge, because Gitea would then ignore `head_commit_id`, and merge any later commit.
pub fn merge_pull_request(client: &RepositoryApi, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome> {
    let pull_request = client.require_pull_request(request.number)?.pull_request;
    if let Some(outcome) = find_settled_outcome(client, &pull_request, request)? {
        return Ok(outcome);
    }
    let repository = &pull_request.base.repo;
    let body = json!({
        "Do": select_merge_style(repository, request.method),
        "head_commit_id": request.expected_head,
        "delete_branch_after_merge": repository.default_delete_branch_after_merge,
    });
    let response = send_merge(client, request.number, body)?;
    if response.is_success() {
        return Ok(ForgeMergeOutcome::Merged);
    }
    if !matches!(response.status, 405 | 409 | 422 | 423) {
        return Err(response.build_error());
    }
    let pull_request = client.require_pull_request(request.number)?.pull_request;
    if let Some(outcome) = find_settled_outcome(client, &pull_request, request)? {
        return Ok(outcome);
    }
    let reason = response.get_error_text();
    Ok(if reason.to_lowercase().contains("behind the base") {
        ForgeMergeOutcome::BehindBase
    } else if reason.contains(MERGE_TEST_REFUSAL) {
        ForgeMergeOutcome::Refused { reason: "it has conflicts, or is still being tested for them".into() }
    } else {
        ForgeMergeOutcome::Refused { reason }
    })
}

/// Returns the outcome if the pull request has another head than `request` expects, or is no longer open.
fn find_settled_outcome(
    client: &RepositoryApi,
    pull_request: &PullRequest,
    request: &ForgeMergeRequest,
) -> Result<Option<ForgeMergeOutcome>> {
    Ok(if client.fetch_head_commit(pull_request)? != request.expected_head {
        Some(ForgeMergeOutcome::HeadChanged)
    } else if pull_request.merged {
        Some(ForgeMergeOutcome::Merged)
    } else {
        (!pull_request.is_open()).then(|| ForgeMergeOutcome::Refused { reason: "it is closed".into() })
    })
}

fn send_merge(client: &RepositoryApi, number: u64, body: Value) -> Result<ApiResponse> {
    let request = ApiRequest::write(Method::Post, client.format_path(format!("pulls/{number}/merge")), body);
    let mut delays = MERGE_TEST_DELAY_SECONDS.map(Duration::from_secs).into_iter();
    loop {
        let response = client.api.send(&request)?;
        match delays.next() {
            Some(delay) if response.get_error_text().contains(MERGE_TEST_REFUSAL) => std::thread::sleep(delay),
            _ => return Ok(response),
        }
    }
}

/// Returns Gitea's name of `method`, or else the repository's default style, or else one that it allows.
fn select_merge_style(repository: &Repository, method: Option<ForgeMergeMethod>) -> &'static str {
    let styles = [
        ("merge", repository.allow_merge_commits),
        ("squash", repository.allow_squash_merge),
        ("rebase", repository.allow_rebase),
        ("rebase-merge", repository.allow_rebase_explicit),
        ("fast-forward-only", repository.allow_fast_forward_only_merge),
    ];
    let mut allowed_styles = styles.into_iter().filter(|style| style.1).map(|style| style.0);
    match method {
        Some(ForgeMergeMethod::Merge) => "merge",
        Some(ForgeMergeMethod::Squash) => "squash",
        Some(ForgeMergeMethod::Rebase) => "rebase",
        None => {
            let default_style = allowed_styles.clone().find(|&style| style == repository.default_merge_style);
            default_style.or_else(|| allowed_styles.next()).unwrap_or("merge")
        }
    }
}
