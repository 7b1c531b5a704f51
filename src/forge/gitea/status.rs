//! Builds the statuses of pull requests. Gitea has no batch query, so the requests are shared and concurrent.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use crate::common::error::Result;
use crate::forge::api::{ApiRequest, map_concurrently};
use crate::forge::gitea::checks::{combine_statuses, has_continuous_integration, list_failed_checks};
use crate::forge::gitea::model::{BranchRules, PullRequest, Review, parse_timestamp};
use crate::forge::gitea::repository::{PAGE_SIZE, PullRequestSnapshot, RepositoryApi};
use crate::forge::types::{ChecksState, PullRequestState, PullRequestStatus, ReviewState};
use crate::process::run_concurrently;

/// The number of pull requests from which a listing is cheaper than a request for each.
const MIN_LISTED_COUNT: usize = 4;
/// The time after a push in which an unmergeable pull request is assumed to be waiting for Gitea's merge test.
const MERGE_TEST_DURATION: SignedDuration = SignedDuration::from_secs(10);

/// Fetches the status of each of `numbers` that exists.
pub fn fetch_statuses(client: &RepositoryApi, numbers: &[u64]) -> Result<Vec<PullRequestStatus>> {
    let listed_snapshots = list_recent_open(client, numbers)?;
    let snapshots = map_concurrently(numbers, |number| match listed_snapshots.get(number) {
        Some(snapshot) => Ok(Some(snapshot.clone())),
        None => client.fetch_pull_request(*number),
    })?;
    build_statuses(client, &snapshots.into_iter().flatten().collect::<Vec<_>>())
}

/// Adds the checks and the reviews to each of `snapshots`.
pub fn build_statuses(client: &RepositoryApi, snapshots: &[PullRequestSnapshot]) -> Result<Vec<PullRequestStatus>> {
    let bases = Vec::from_iter(BTreeSet::from_iter(snapshots.iter().map(|snapshot| &snapshot.pull_request.base.label)));
    let rules = map_concurrently(&bases, |base| client.fetch_branch_rules(base))?;
    let rules_by_base: BTreeMap<_, _> = bases.into_iter().zip(rules).collect();
    let mut statuses = map_concurrently(snapshots, |snapshot| {
        build_status(client, snapshot, &rules_by_base[&snapshot.pull_request.base.label])
    })?;
    let is_unreported = |status: &PullRequestStatus| {
        status.checks == ChecksState::None && matches!(status.state, PullRequestState::Open | PullRequestState::Draft)
    };
    if let Some(index) = statuses.iter().position(is_unreported)
        && (statuses.iter().any(|status| status.checks != ChecksState::None)
            || has_continuous_integration(client, &snapshots[index].pull_request)?)
    {
        statuses
            .iter_mut()
            .filter(|status| is_unreported(status))
            .for_each(|status| status.checks = ChecksState::Pending);
    }
    Ok(statuses)
}

/// Lists the newest open pull requests, while a page is cheaper than fetching the missing `numbers` singly.
fn list_recent_open(client: &RepositoryApi, numbers: &[u64]) -> Result<BTreeMap<u64, PullRequestSnapshot>> {
    let mut snapshots = BTreeMap::new();
    for page in 1..=numbers.len() / MIN_LISTED_COUNT {
        let oldest_listed = snapshots.keys().next().copied().unwrap_or(u64::MAX);
        if numbers.iter().filter(|&&number| number < oldest_listed).count() < MIN_LISTED_COUNT {
            break;
        }
        let path = client.format_path(format!("pulls?state=open&limit={PAGE_SIZE}&page={page}"));
        let response = client.api.send(&ApiRequest::get(path))?;
        let server_time = response.get_server_time();
        for pull_request in response.parse_json::<Vec<PullRequest>>()? {
            snapshots.insert(pull_request.number, PullRequestSnapshot { pull_request, server_time });
        }
        if !response.has_next_page(snapshots.len()) {
            break;
        }
    }
    Ok(snapshots)
}

fn build_status(
    client: &RepositoryApi,
    snapshot: &PullRequestSnapshot,
    rules: &BranchRules,
) -> Result<PullRequestStatus> {
    let pull_request = &snapshot.pull_request;
    let head_commit = client.fetch_head_commit(pull_request)?;
    let (reviews, commit_statuses) = run_concurrently(
        || client.list_reviews(pull_request.number),
        || client.list_commit_statuses(head_commit.as_str()),
    );
    let (reviews, commit_statuses) = (reviews?, commit_statuses?);
    let state = match pull_request {
        PullRequest { merged: true, .. } => PullRequestState::Merged,
        _ if !pull_request.is_open() => PullRequestState::Closed,
        PullRequest { draft: true, .. } => PullRequestState::Draft,
        _ => PullRequestState::Open,
    };
    let line_comment_count: u64 = reviews.iter().map(|review| review.comments_count).sum();
    Ok(PullRequestStatus {
        number: pull_request.number,
        url: pull_request.html_url.clone(),
        base: pull_request.parse_field(&pull_request.base.label)?,
        state,
        checks: commit_statuses.as_ref().map_or(ChecksState::Pending, |statuses| combine_statuses(statuses, rules)),
        review: combine_reviews(&reviews, rules.required_approvals),
        has_conflicts: state == PullRequestState::Open && has_conflicts(snapshot),
        // Gitea shows a scheduled merge only in the timeline.
        is_merge_scheduled: false,
        failed_checks: list_failed_checks(
            &commit_statuses.unwrap_or_default(),
            &head_commit,
            &pull_request.base.repo.html_url,
        ),
        comments_version: format!(
            "{} {} {} {line_comment_count}",
            pull_request.updated_at,
            pull_request.comments,
            reviews.len()
        ),
        head_commit,
    })
}

/// Returns whether `mergeable` is false because of a conflict. It is also false while Gitea tests the merge.
fn has_conflicts(snapshot: &PullRequestSnapshot) -> bool {
    let PullRequest { mergeable, merge_base, base, head, updated_at, .. } = &snapshot.pull_request;
    let is_settled = |time: &String| snapshot.server_time.duration_since(parse_timestamp(time)) > MERGE_TEST_DURATION;
    !mergeable
        && *merge_base != base.sha
        && [updated_at, &base.repo.updated_at, &head.repo.updated_at].into_iter().all(is_settled)
}

/// Combines the verdicts that count for the branch's rules. An approval of an older diff is ignored.
fn combine_reviews(reviews: &[Review], required_approvals: usize) -> ReviewState {
    let mut verdicts = reviews.iter().filter(|review| review.official && !review.dismissed);
    let approval_count = verdicts.clone().filter(|review| review.state == "APPROVED" && !review.stale).count();
    if verdicts.any(|review| review.state == "REQUEST_CHANGES") {
        ReviewState::ChangesRequested
    } else if approval_count >= required_approvals.max(1) {
        ReviewState::Approved
    } else {
        ReviewState::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn combine_reviews_counts_only_current_official_verdicts() {
        let approval = Review { state: "APPROVED".into(), official: true, ..Review::default() };
        let rejection = Review { state: "REQUEST_CHANGES".into(), ..approval.clone() };
        for (reviews, required_approvals, expected) in [
            (vec![approval.clone()], 0, ReviewState::Approved),
            (vec![approval.clone()], 2, ReviewState::None),
            (vec![Review { stale: true, ..approval.clone() }], 1, ReviewState::None),
            (vec![Review { official: false, ..approval.clone() }], 1, ReviewState::None),
            (vec![approval.clone(), Review { stale: true, ..rejection.clone() }], 1, ReviewState::ChangesRequested),
            (vec![approval, Review { dismissed: true, ..rejection }], 1, ReviewState::Approved),
        ] {
            assert_eq!(combine_reviews(&reviews, required_approvals), expected, "{reviews:?}");
        }
    }
}
