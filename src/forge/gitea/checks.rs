//! Combines the statuses of a commit, and determines whether a repository has CI.

use serde::Deserialize;

use crate::common::error::Result;
use crate::forge::api::map_concurrently;
use crate::forge::gitea::logs::parse_job_path;
use crate::forge::gitea::model::{BranchRules, CommitStatus, GitObject, PullRequest, deserialize_null_as_default};
use crate::forge::gitea::repository::RepositoryApi;
use crate::forge::types::{ChecksState, FailedCheck};
use crate::git::refs::CommitId;

/// The number of recent commits, and of recent pull requests, that are searched for a status.
const CI_SAMPLE_SIZE: usize = 4;

#[derive(Deserialize)]
struct WorkflowList {
    #[serde(deserialize_with = "deserialize_null_as_default")]
    workflows: Vec<Workflow>,
}

#[derive(Deserialize)]
struct Workflow {
    state: String,
}

/// Combines `statuses` with the checks that `rules` require. `None` means that neither names a check.
pub fn combine_statuses(statuses: &[CommitStatus], rules: &BranchRules) -> ChecksState {
    let is_passed = |status: &CommitStatus| matches!(status.status.as_str(), "success" | "skipped" | "warning");
    let is_reported = |pattern: &String| {
        let matcher = globset::Glob::new(pattern).map(|glob| glob.compile_matcher()).ok();
        let mut contexts = statuses.iter().map(|status| &status.context);
        contexts.any(|context| context == pattern || matcher.as_ref().is_some_and(|glob| glob.is_match(context)))
    };
    let lacks_required_check =
        rules.enable_status_check && (statuses.is_empty() || !rules.status_check_contexts.iter().all(is_reported));
    if statuses.iter().any(is_failed) {
        ChecksState::Failed
    } else if lacks_required_check || !statuses.iter().all(is_passed) {
        ChecksState::Pending
    } else if statuses.is_empty() {
        ChecksState::None
    } else {
        ChecksState::Passed
    }
}

/// Lists the failures among the `statuses` of `commit`. The id of each is `COMMIT/INDEX`.
pub fn list_failed_checks(statuses: &[CommitStatus], commit: &CommitId, repository_url: &str) -> Vec<FailedCheck> {
    let origin: String = repository_url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
    let to_failed_check = |status: &CommitStatus| {
        // Gitea Actions reports a URL without a host.
        let url = match status.target_url.as_str() {
            "" => None,
            path if path.starts_with('/') => Some(format!("{origin}{path}")),
            url => Some(url.into()),
        };
        FailedCheck {
            id: format!("{commit}/{}", status.id),
            name: status.context.clone(),
            description: status.description.clone(),
            job_id: url.as_deref().and_then(|url| parse_job_path(url, repository_url)),
            url,
        }
    };
    statuses.iter().filter(|status| is_failed(status)).map(to_failed_check).collect()
}

/// Returns whether a check can be expected for `pull_request`, whose head has no status.
///
/// The signs are a required check on the default branch, an active workflow, and a status on a recent commit of the
/// default branch, of `pull_request` or of another pull request.
pub fn has_continuous_integration(client: &RepositoryApi, pull_request: &PullRequest) -> Result<bool> {
    let repository = &pull_request.base.repo;
    if pull_request.base.label != repository.default_branch
        && client.fetch_branch_rules(&repository.default_branch)?.enable_status_check
    {
        return Ok(true);
    }
    // Forgejo and older versions of Gitea lack this listing.
    if repository.has_actions
        && let Some(list) = client.api.fetch_optional_json::<WorkflowList>(client.format_path("actions/workflows"))?
        && list.workflows.iter().any(|workflow| workflow.state == "active")
    {
        return Ok(true);
    }
    let mut commits = Vec::new();
    let options = format!("limit={CI_SAMPLE_SIZE}&stat=false&verification=false&files=false");
    for resource in ["commits".into(), format!("pulls/{}/commits", pull_request.number)] {
        let objects: Vec<GitObject> = client.api.fetch_json(client.format_path(format!("{resource}?{options}")))?;
        commits.extend(objects.into_iter().map(|object| object.sha.to_string()));
    }
    for state in ["open", "closed"] {
        let path = client.format_path(format!("pulls?state={state}&sort=recentupdate&limit={CI_SAMPLE_SIZE}"));
        commits.extend(client.api.fetch_json::<Vec<PullRequest>>(path)?.into_iter().map(|other| other.head.sha));
    }
    commits.retain(|commit| !commit.is_empty() && *commit != pull_request.head.sha);
    commits.sort();
    commits.dedup();
    Ok(map_concurrently(&commits, |commit| client.list_commit_statuses(commit))?
        .iter()
        .flatten()
        .any(|list| !list.is_empty()))
}

fn is_failed(status: &CommitStatus) -> bool {
    matches!(status.status.as_str(), "failure" | "error")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn combine_statuses_required_patterns_must_all_report() {
        for (reports, required, expected) in [
            (&[][..], None, ChecksState::None),
            (&[], Some(&[][..]), ChecksState::Pending),
            (&[("ci", "success")], Some(&["ci", "lint*"]), ChecksState::Pending),
            (&[("ci", "success"), ("lint / a (push)", "skipped")], Some(&["ci", "lint*"]), ChecksState::Passed),
            (&[("test [linux]", "success")], Some(&["test [linux]"]), ChecksState::Passed),
            (&[("ci", "success"), ("optional", "error")], Some(&["ci"]), ChecksState::Failed),
            (&[("ci", "pending"), ("lint", "failure")], None, ChecksState::Failed),
            (&[("ci", "a future state")], None, ChecksState::Pending),
        ] {
            let statuses = reports.iter().map(|&(context, status)| CommitStatus {
                context: context.into(),
                status: status.into(),
                ..CommitStatus::default()
            });
            let rules = BranchRules {
                enable_status_check: required.is_some(),
                status_check_contexts: required.unwrap_or_default().iter().map(ToString::to_string).collect(),
                required_approvals: 0,
            };
            assert_eq!(combine_statuses(&statuses.collect::<Vec<_>>(), &rules), expected, "{reports:?} {required:?}");
        }
    }
}
