//! Fetches the statuses of many pull requests in one query.
//!
//! GitHub charges one point for each 100 connections, rounded to the nearest. The query has four connections for each
//! pull request, so 50 cost 2 points. A fifth would exceed 5% of the hourly limit at the default poll interval.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::error::Result;
use crate::forge::github::checks::{ChecksContext, LAST_COMMIT_FRAGMENT, LastCommit, evaluate_checks};
use crate::forge::github::graphql::{Connection, RepositoryApi};
use crate::forge::github::rules::{BranchRules, CHECK_RULES_FRAGMENT};
use crate::forge::types::{PullRequestState, PullRequestStatus, ReviewState};
use crate::git::refs::{Branch, CommitId};

/// GitHub aborts a query after 10 seconds, so its size needs a limit.
const MAX_BATCH_SIZE: usize = 100;

const STATUS_FRAGMENTS: &str = r#"
fragment Status on PullRequest {
  number url state isDraft baseRefName headRefOid mergeable updatedAt totalCommentsCount reviewDecision
  isInMergeQueue
  autoMergeRequest { enabledAt }
  latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { id state } }
  baseRef { ...CheckRules }
  ...LastCommit
}
fragment CiEvidence on Repository {
  workflows: object(expression: "HEAD:.github/workflows") { oid }
  defaultBranchRef { target { ... on Commit { statusCheckRollup { state } } } }
  recentlyMerged: pullRequests(last: 5, states: [MERGED]) {
    nodes { commits(last: 1) { nodes { commit { statusCheckRollup { state } } } } }
  }
}"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    number: u64,
    url: String,
    state: String,
    is_draft: bool,
    base_ref_name: Branch,
    head_ref_oid: CommitId,
    mergeable: String,
    updated_at: String,
    total_comments_count: Option<u64>,
    review_decision: Option<String>,
    is_in_merge_queue: bool,
    auto_merge_request: Option<Value>,
    latest_opinionated_reviews: Option<Connection<Review>>,
    base_ref: Option<BranchRules>,
    #[serde(flatten)]
    last_commit: LastCommit,
}

#[derive(Deserialize)]
struct Review {
    id: String,
    state: String,
}

/// Returns the status of each of `numbers` that exists.
pub fn fetch_statuses(api: &RepositoryApi, numbers: &[u64]) -> Result<Vec<PullRequestStatus>> {
    let mut statuses = Vec::new();
    for batch in numbers.chunks(MAX_BATCH_SIZE) {
        let data = api.run_query(&build_status_query(batch), json!({}))?;
        let repository = &data["repository"];
        let mut pull_requests = Vec::new();
        for number in batch {
            pull_requests.extend(api.parse_value::<Option<PullRequest>>(&repository[format!("pullRequest{number}")])?);
        }
        let has_ci =
            has_ci_evidence(repository) || pull_requests.iter().any(|pull_request| pull_request.last_commit.has_ci());
        for pull_request in pull_requests {
            statuses.push(build_status(api, pull_request, has_ci)?);
        }
    }
    Ok(statuses)
}

fn build_status_query(numbers: &[u64]) -> String {
    let format_field = |number| format!("pullRequest{number}: pullRequest(number: {number}) {{ ...Status }}\n");
    let fields: String = numbers.iter().map(format_field).collect();
    format!(
        "query Statuses($owner: String!, $name: String!, $checksCursor: String) {{
           repository(owner: $owner, name: $name) {{ ...CiEvidence {fields} }}
         }}{STATUS_FRAGMENTS}{LAST_COMMIT_FRAGMENT}{CHECK_RULES_FRAGMENT}"
    )
}

/// Returns whether `repository` has workflow files, or checks on its default branch or on a merged pull request.
fn has_ci_evidence(repository: &Value) -> bool {
    let has_checks = |commit: &Value| commit["statusCheckRollup"].is_object();
    let mut merged_pull_requests = repository["recentlyMerged"]["nodes"].as_array().into_iter().flatten();
    repository["workflows"].is_object()
        || has_checks(&repository["defaultBranchRef"]["target"])
        || merged_pull_requests.any(|pull_request| has_checks(&pull_request["commits"]["nodes"][0]["commit"]))
}

fn build_status(api: &RepositoryApi, pull_request: PullRequest, has_ci: bool) -> Result<PullRequestStatus> {
    let state = match pull_request.state.as_str() {
        "MERGED" => PullRequestState::Merged,
        "CLOSED" => PullRequestState::Closed,
        _ if pull_request.is_draft => PullRequestState::Draft,
        _ => PullRequestState::Open,
    };
    let is_open = matches!(state, PullRequestState::Open | PullRequestState::Draft);
    let rules = pull_request.base_ref.unwrap_or_default();
    let context = ChecksContext {
        number: pull_request.number,
        head_commit: &pull_request.head_ref_oid,
        required_checks: rules.list_required_checks(),
        has_ci: has_ci || rules.requires_workflows(),
    };
    let (checks, failed_checks) = evaluate_checks(api, &context, pull_request.last_commit)?;
    let reviews = pull_request.latest_opinionated_reviews.unwrap_or_default().take_nodes();
    let review_ids: Vec<_> = reviews.iter().map(|review| review.id.as_str()).collect();
    let comment_count = pull_request.total_comments_count.unwrap_or_default();
    Ok(PullRequestStatus {
        number: pull_request.number,
        url: pull_request.url,
        base: pull_request.base_ref_name,
        head_commit: pull_request.head_ref_oid,
        state,
        checks,
        review: combine_reviews(pull_request.review_decision.as_deref(), &reviews),
        has_conflicts: is_open && pull_request.mergeable == "CONFLICTING",
        is_merge_scheduled: is_open && (pull_request.is_in_merge_queue || pull_request.auto_merge_request.is_some()),
        failed_checks,
        comments_version: format!("{} {comment_count} {}", pull_request.updated_at, review_ids.join(",")),
    })
}

/// Combines the latest review of each writer with `decision`, which is null unless the base requires reviews.
fn combine_reviews(decision: Option<&str>, reviews: &[Review]) -> ReviewState {
    let has_review = |state: &str| reviews.iter().any(|review| review.state == state);
    match decision {
        Some("CHANGES_REQUESTED") => ReviewState::ChangesRequested,
        _ if has_review("CHANGES_REQUESTED") => ReviewState::ChangesRequested,
        Some("APPROVED") => ReviewState::Approved,
        None if has_review("APPROVED") => ReviewState::Approved,
        _ => ReviewState::None,
    }
}
