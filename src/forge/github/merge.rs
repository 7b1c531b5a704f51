//! Merges a pull request within the rules of its base branch.
//!
//! `mergePullRequest` bypasses every rule that the user may bypass, and has no parameter to prevent that. So it is
//! sent only if GitHub reports that the rules are satisfied.
//!
//! GitHub's auto-merge is not used, because it stays enabled after a push and would then merge another commit.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::error::Result;
use crate::forge::github::graphql::{MutationOutcome, RepositoryApi};
use crate::forge::github::rules::{BranchRules, MERGE_RULES_FRAGMENT};
use crate::forge::types::{ForgeMergeMethod, ForgeMergeOutcome, ForgeMergeRequest};
use crate::git::refs::CommitId;

/// The delays between queries while GitHub computes whether a pull request can be merged.
const MERGEABILITY_RETRY_DELAYS: [Duration; 4] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

/// Each method with its GraphQL name and the repository's setting for it, in order of preference.
const MERGE_METHODS: [(ForgeMergeMethod, &str, &str); 3] = [
    (ForgeMergeMethod::Merge, "MERGE", "mergeCommitAllowed"),
    (ForgeMergeMethod::Squash, "SQUASH", "squashMergeAllowed"),
    (ForgeMergeMethod::Rebase, "REBASE", "rebaseMergeAllowed"),
];

const MERGE_STATE_QUERY: &str = "
query MergeState($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    pullRequest(number: $number) {
      id state isDraft headRefOid mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
      baseRef { ...MergeRules }
    }
  }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MergeState {
    id: String,
    state: String,
    is_draft: bool,
    head_ref_oid: CommitId,
    merge_state_status: String,
    review_decision: Option<String>,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    base_ref: Option<BranchRules>,
    #[serde(skip)]
    repository: Value,
}

impl MergeState {
    /// Returns the outcome if it needs no mutation.
    fn get_final_outcome(&self, request: &ForgeMergeRequest) -> Option<ForgeMergeOutcome> {
        match self.state.as_str() {
            _ if self.head_ref_oid != request.expected_head => Some(ForgeMergeOutcome::HeadChanged),
            "MERGED" => Some(ForgeMergeOutcome::Merged),
            "CLOSED" => Some(build_refusal("the pull request is closed")),
            _ if self.is_draft => Some(build_refusal("the pull request is a draft")),
            _ => self.is_in_merge_queue.then_some(ForgeMergeOutcome::Scheduled),
        }
    }

    /// Returns why the rules do not allow a direct merge now.
    fn get_blocking_reason(&self) -> Option<&'static str> {
        Some(match (self.merge_state_status.as_str(), self.review_decision.as_deref()) {
            ("CLEAN" | "HAS_HOOKS" | "UNSTABLE", _) => return None,
            ("DIRTY", _) => "the pull request conflicts with its base branch",
            ("UNKNOWN", _) => "GitHub has not determined yet whether the pull request can be merged",
            (_, Some("REVIEW_REQUIRED")) => "the base branch requires an approving review",
            (_, Some("CHANGES_REQUESTED")) => "a reviewer has requested changes",
            _ => "the rules of the base branch block the merge",
        })
    }

    /// Returns the GraphQL name of `requested`, or without it of the preferred method, if that is allowed.
    fn select_method(&self, requested: Option<ForgeMergeMethod>) -> Option<&'static str> {
        let has_settings = MERGE_METHODS.iter().any(|(_, _, setting)| self.repository[setting] == true);
        let is_allowed = |name, setting: &str| {
            (!has_settings || self.repository[setting] == true)
                && self.base_ref.as_ref().is_none_or(|rules| rules.allows_merge_method(name))
        };
        MERGE_METHODS
            .into_iter()
            .filter(|(method, ..)| requested.is_none_or(|requested| requested == *method))
            .find_map(|(_, name, setting)| is_allowed(name, setting).then_some(name))
    }
}

/// Merges a pull request, or adds it to the merge queue. Either mutation names the expected head.
pub fn merge_pull_request(api: &RepositoryApi, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome> {
    let mut state = fetch_merge_state(api, request.number)?;
    for delay in MERGEABILITY_RETRY_DELAYS {
        if state.merge_state_status != "UNKNOWN" || state.get_final_outcome(request).is_some() {
            break;
        }
        std::thread::sleep(delay);
        state = fetch_merge_state(api, request.number)?;
    }
    if let Some(outcome) = state.get_final_outcome(request) {
        return Ok(outcome);
    }
    let mut input = json!({ "pullRequestId": state.id, "expectedHeadOid": request.expected_head });
    // The queue applies the rules itself, and has its own merge method.
    let (mutation, input_type, success) = if state.is_merge_queue_enabled {
        ("enqueuePullRequest", "EnqueuePullRequestInput", ForgeMergeOutcome::Scheduled)
    } else {
        input["mergeMethod"] = match (state.select_method(request.method), state.get_blocking_reason()) {
            (None, _) => return Ok(build_method_refusal(&state)),
            _ if state.merge_state_status == "BEHIND" => return Ok(ForgeMergeOutcome::BehindBase),
            (_, Some(reason)) => return Ok(build_refusal(reason)),
            (Some(method), None) => method.into(),
        };
        ("mergePullRequest", "MergePullRequestInput", ForgeMergeOutcome::Merged)
    };
    let failure = match api.run_mutation(mutation, input_type, input, "clientMutationId") {
        Ok(MutationOutcome::Applied { .. }) => return Ok(success),
        Ok(MutationOutcome::Rejected { reason }) => Ok(ForgeMergeOutcome::Refused { reason }),
        Err(error) => Err(error),
    };
    // The head may have changed since the query, or only the response was lost.
    let outcome = fetch_merge_state(api, request.number).ok().and_then(|state| state.get_final_outcome(request));
    outcome.map_or(failure, Ok)
}

fn fetch_merge_state(api: &RepositoryApi, number: u64) -> Result<MergeState> {
    let mut data = api.run_query(&format!("{MERGE_STATE_QUERY}{MERGE_RULES_FRAGMENT}"), json!({ "number": number }))?;
    let state = api.parse_pull_request(&data, number)?;
    Ok(MergeState { repository: data["repository"].take(), ..state })
}

fn build_refusal(reason: &str) -> ForgeMergeOutcome {
    ForgeMergeOutcome::Refused { reason: reason.into() }
}

fn build_method_refusal(state: &MergeState) -> ForgeMergeOutcome {
    let names: Vec<_> = MERGE_METHODS.iter().filter_map(|(method, ..)| state.select_method(Some(*method))).collect();
    if names.is_empty() {
        return build_refusal("the repository and the rules of the base branch allow no merge method in common");
    }
    build_refusal(&format!("the base branch allows only these merge methods: {}", names.join(", ").to_lowercase()))
}
