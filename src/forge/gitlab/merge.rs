//! Merges a merge request, or adds it to the merge train. GitLab applies its merge checks to administrators too.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::error::Result;
use crate::common::text::format_excerpt;
use crate::forge::api::{ApiRequest, Method};
use crate::forge::gitlab::project::{ProjectApi, RestMergeRequest};
use crate::forge::types::{ForgeMergeMethod, ForgeMergeOutcome, ForgeMergeRequest};

/// The delays between requests while GitLab computes whether a merge request can be merged.
const MERGEABILITY_RETRY_DELAYS: [Duration; 4] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];
const TRANSIENT_MERGE_STATUSES: [&str; 4] = ["unchecked", "checking", "preparing", "approvals_syncing"];
const MAX_REASON_WIDTH: usize = 500;

#[derive(Deserialize)]
struct ProjectSettings {
    merge_method: Option<String>,
    squash_option: Option<String>,
    merge_pipelines_enabled: Option<bool>,
    merge_trains_enabled: Option<bool>,
}

impl ProjectSettings {
    /// Returns the `squash` parameter for `method`, or why the project does not allow it. The project sets the rest.
    fn select_squash(&self, method: Option<ForgeMergeMethod>) -> Result<Option<bool>, &'static str> {
        match (method, self.squash_option.as_deref()) {
            (Some(ForgeMergeMethod::Squash), Some("never")) => Err("the project does not allow squashing"),
            (Some(ForgeMergeMethod::Squash), _) | (None, Some("always" | "default_on")) => Ok(Some(true)),
            (None, _) => Ok(None),
            (Some(_), Some("always")) => Err("the project requires squashing"),
            (Some(ForgeMergeMethod::Rebase), _) if self.merge_method.as_deref() == Some("merge") => {
                Err("the project's merge method is a merge commit, and a request cannot change it")
            }
            (Some(_), _) => Ok(Some(false)),
        }
    }

    fn has_merge_trains(&self) -> bool {
        self.merge_trains_enabled == Some(true) && self.merge_pipelines_enabled != Some(false)
    }
}

/// Merges a merge request, adds it to the merge train, or enables auto-merge. Each request names the expected head.
pub fn merge_pull_request(api: &ProjectApi, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome> {
    let mut merge_request = api.fetch_merge_request(request.number)?;
    for delay in MERGEABILITY_RETRY_DELAYS {
        let status = merge_request.detailed_merge_status.as_deref().unwrap_or_default();
        if !TRANSIENT_MERGE_STATUSES.contains(&status) || get_final_outcome(&merge_request, request).is_some() {
            break;
        }
        std::thread::sleep(delay);
        merge_request = api.fetch_merge_request(request.number)?;
    }
    if let Some(outcome) = get_final_outcome(&merge_request, request) {
        return Ok(outcome);
    }
    // GitLab would answer this case with status 401, as it does an invalid login.
    if merge_request.user["can_merge"] == false {
        return Ok(build_refusal(&format!("your role may not merge into `{}`", merge_request.target_branch)));
    }
    let result = send_merge_request(api, request, &merge_request);
    if !matches!(result, Err(_) | Ok(ForgeMergeOutcome::Refused { .. })) {
        return result;
    }
    // The head may have changed since the first request, or only the response was lost.
    let outcome = api.fetch_merge_request(request.number).ok().and_then(|current| get_final_outcome(&current, request));
    outcome.map_or(result, Ok)
}

/// Returns the outcome if it needs no further request.
fn get_final_outcome(merge_request: &RestMergeRequest, request: &ForgeMergeRequest) -> Option<ForgeMergeOutcome> {
    match merge_request.state.as_str() {
        _ if merge_request.sha.as_ref().is_some_and(|sha| *sha != request.expected_head) => {
            Some(ForgeMergeOutcome::HeadChanged)
        }
        "merged" => Some(ForgeMergeOutcome::Merged),
        "closed" => Some(build_refusal("the merge request is closed")),
        _ => (merge_request.draft == Some(true)).then(|| build_refusal("the merge request is a draft")),
    }
}

fn send_merge_request(
    api: &ProjectApi,
    request: &ForgeMergeRequest,
    merge_request: &RestMergeRequest,
) -> Result<ForgeMergeOutcome> {
    let settings: ProjectSettings = api.client.fetch_json(api.get_path())?;
    let mut body = json!({ "sha": request.expected_head });
    match settings.select_squash(request.method) {
        Ok(Some(squash)) => body["squash"] = squash.into(),
        Ok(None) => {}
        Err(reason) => return Ok(build_refusal(reason)),
    }
    // Without the train's own endpoint, GitLab would merge at once and restart the train.
    let uses_train = settings.has_merge_trains();
    let (method, path, legacy_parameter) = if uses_train {
        let path = format!("{}/merge_trains/merge_requests/{}", api.get_path(), request.number);
        (Method::Post, path, "when_pipeline_succeeds")
    } else {
        (Method::Put, api.get_merge_request_path(request.number) + "/merge", "merge_when_pipeline_succeeds")
    };
    if uses_train && merge_request.merge_when_pipeline_succeeds == Some(true) {
        return Ok(ForgeMergeOutcome::Scheduled);
    }
    let merge_status = merge_request.detailed_merge_status.as_deref().unwrap_or_default();
    if merge_status == "need_rebase" && !uses_train {
        return Ok(ForgeMergeOutcome::BehindBase);
    }
    let is_mergeable = merge_status == "mergeable";
    if request.is_automatic && !is_mergeable {
        body["auto_merge"] = true.into();
        body[legacy_parameter] = true.into(); // its name before GitLab 17.11
    }
    let response = api.client.send(&ApiRequest::write(method, path, body))?;
    Ok(match response.status {
        409 if !uses_train => ForgeMergeOutcome::HeadChanged,
        // The response to a failed merge check does not name the check.
        400 | 403 | 405 | 406 | 409 | 422 if !is_mergeable && !merge_status.is_empty() => {
            build_refusal(&format!("{} (the merge status is `{merge_status}`)", response.get_error_text()))
        }
        400 | 403 | 405 | 406 | 409 | 422 => build_refusal(&response.get_error_text()),
        _ if uses_train => response.parse_json::<Value>().map(|_| ForgeMergeOutcome::Scheduled)?,
        _ => get_accepted_outcome(response.parse_json()?),
    })
}

/// Reads the response to an accepted request, which has status 200 even if GitLab could not enable auto-merge.
fn get_accepted_outcome(merge_request: RestMergeRequest) -> ForgeMergeOutcome {
    match merge_request.state.as_str() {
        "merged" => ForgeMergeOutcome::Merged,
        "locked" => ForgeMergeOutcome::Scheduled,
        _ if merge_request.merge_when_pipeline_succeeds == Some(true) => ForgeMergeOutcome::Scheduled,
        _ => build_refusal(merge_request.merge_error.as_deref().unwrap_or("GitLab neither merged nor scheduled it")),
    }
}

fn build_refusal(reason: &str) -> ForgeMergeOutcome {
    ForgeMergeOutcome::Refused { reason: format_excerpt(reason, MAX_REASON_WIDTH) }
}
