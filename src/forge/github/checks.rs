//! Combines the check runs and the commit statuses of a commit, and fetches the log of a job.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use crate::common::error::Result;
use crate::forge::api::{ApiRequest, encode_url_component};
use crate::forge::github::graphql::{Connection, RepositoryApi};
use crate::forge::types::{ChecksState, FailedCheck};
use crate::git::refs::CommitId;

/// Selects one page of checks of the last commit. The query must declare `$checksCursor`.
pub const LAST_COMMIT_FRAGMENT: &str = r#"
fragment LastCommit on PullRequest {
  commits(last: 1) { nodes { commit {
    oid
    file(path: ".github/workflows") { name }
    statusCheckRollup {
      state
      contexts(first: 100, after: $checksCursor) {
        pageInfo { hasNextPage endCursor }
        nodes {
          __typename
          ... on StatusContext { id context state description targetUrl }
          ... on CheckRun {
            id databaseId name status conclusion title summary detailsUrl
            checkSuite { databaseId status app { slug } workflowRun { event workflow { id } } }
          }
        }
      }
    }
  } } }
}"#;

const CHECKS_PAGE_QUERY: &str = "
query ChecksPage($owner: String!, $name: String!, $number: Int!, $checksCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { ...LastCommit } }
}";

/// The result of [`LAST_COMMIT_FRAGMENT`].
#[derive(Deserialize)]
pub struct LastCommit {
    commits: Connection<PullRequestCommit>,
}

#[derive(Deserialize)]
struct PullRequestCommit {
    commit: Commit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    oid: String,
    file: Option<serde::de::IgnoredAny>,
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Rollup {
    state: String,
    contexts: Connection<Check>,
}

/// A check run or a commit status. The aliases are the field names of a commit status.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    id: String,
    database_id: Option<u64>,
    #[serde(alias = "context")]
    name: String,
    status: Option<String>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    title: Option<String>,
    #[serde(alias = "description")]
    summary: Option<String>,
    #[serde(alias = "targetUrl")]
    details_url: Option<String>,
    check_suite: Option<CheckSuite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CheckSuite {
    database_id: Option<u64>,
    status: String,
    app: Option<serde_json::Value>,
    workflow_run: Option<serde_json::Value>,
}

impl LastCommit {
    /// Returns whether the commit has workflow files or checks.
    pub fn has_ci(&self) -> bool {
        self.commits.iter_nodes().any(|node| node.commit.file.is_some() || node.commit.status_check_rollup.is_some())
    }

    fn take_commit(&mut self, expected: &CommitId) -> Option<Commit> {
        self.commits.take_nodes().pop().map(|node| node.commit).filter(|commit| commit.oid == expected.as_str())
    }
}

impl Check {
    fn get_state(&self) -> ChecksState {
        if self.status.as_ref().is_some_and(|status| status != "COMPLETED") {
            return ChecksState::Pending;
        }
        match self.conclusion.as_deref() {
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => ChecksState::Passed,
            Some("PENDING" | "EXPECTED") | None => ChecksState::Pending,
            Some(_) => ChecksState::Failed,
        }
    }

    /// Returns whether the workflow run is unfinished. A job that waits for another has no check run yet.
    fn has_unfinished_workflow(&self) -> bool {
        self.check_suite.as_ref().is_some_and(|suite| suite.workflow_run.is_some() && suite.status != "COMPLETED")
    }

    /// Returns whether this is a later run of `other`. The rollup keeps a run that a later workflow run has replaced.
    fn supersedes(&self, other: &Self) -> bool {
        let (Some(suite), Some(other_suite)) = (&self.check_suite, &other.check_suite) else { return false };
        let is_later = match suite.workflow_run {
            Some(_) => suite.database_id > other_suite.database_id,
            None => suite.database_id == other_suite.database_id && self.database_id > other.database_id,
        };
        is_later
            && self.name == other.name
            && self.conclusion.as_deref() != Some("SKIPPED")
            && (&suite.app, &suite.workflow_run) == (&other_suite.app, &other_suite.workflow_run)
    }

    fn to_failed_check(&self, head_commit: &CommitId) -> FailedCheck {
        let texts = [&self.title, &self.summary].into_iter().flatten().filter(|text| !text.is_empty());
        let mut description = texts.cloned().collect::<Vec<_>>().join("\n");
        if description.is_empty() {
            description = self.conclusion.as_deref().unwrap_or_default().to_lowercase().replace('_', " ");
        }
        FailedCheck {
            id: format!("{head_commit}/{}/{}", self.name, self.id),
            name: self.name.clone(),
            description,
            url: self.details_url.clone(),
            job_id: self.database_id.map(|id| id.to_string()),
        }
    }
}

/// What determines the checks of one pull request, apart from the checks themselves.
pub struct ChecksContext<'a> {
    pub number: u64,
    pub head_commit: &'a CommitId,
    pub required_checks: Vec<&'a str>,
    /// Whether the repository has CI, so that a commit without checks is pending.
    pub has_ci: bool,
}

/// Returns the combined state and the failed checks. It fetches further pages only if they can change the result.
pub fn evaluate_checks(
    api: &RepositoryApi,
    context: &ChecksContext,
    mut last_commit: LastCommit,
) -> Result<(ChecksState, Vec<FailedCheck>)> {
    let expects_checks = context.has_ci || !context.required_checks.is_empty();
    let has_required_checks =
        |checks: &[Check]| context.required_checks.iter().all(|name| checks.iter().any(|check| check.name == *name));
    let mut checks = Vec::new();
    let rollup_state = loop {
        let Some(commit) = last_commit.take_commit(context.head_commit) else {
            return Ok((ChecksState::Pending, Vec::new())); // the head has just changed
        };
        let Some(mut rollup) = commit.status_check_rollup else {
            return Ok((if expects_checks { ChecksState::Pending } else { ChecksState::None }, Vec::new()));
        };
        checks.append(&mut rollup.contexts.take_nodes());
        let is_determined = rollup.state == "PENDING" || rollup.state == "SUCCESS" && has_required_checks(&checks);
        let Some(cursor) = rollup.contexts.get_next_cursor().filter(|_| !is_determined) else { break rollup.state };
        let variables = json!({ "number": context.number, "checksCursor": cursor });
        let data = api.run_query(&format!("{CHECKS_PAGE_QUERY}{LAST_COMMIT_FRAGMENT}"), variables)?;
        last_commit = api.parse_pull_request(&data, context.number)?;
    };

    let current_checks: Vec<_> =
        checks.iter().filter(|check| !checks.iter().any(|other| other.supersedes(check))).collect();
    let failed_checks: Vec<_> = current_checks
        .iter()
        .filter(|check| check.get_state() == ChecksState::Failed)
        .map(|check| check.to_failed_check(context.head_commit))
        .collect();
    // The rollup's state also counts superseded runs.
    let is_rollup_consistent = rollup_state == "SUCCESS"
        || matches!(rollup_state.as_str(), "FAILURE" | "ERROR")
            && checks.iter().any(|check| check.get_state() == ChecksState::Failed);
    let is_complete = has_required_checks(&checks)
        && current_checks
            .iter()
            .all(|check| check.get_state() == ChecksState::Passed && !check.has_unfinished_workflow());
    let state = if !failed_checks.is_empty() {
        ChecksState::Failed
    } else if checks.is_empty() || !is_complete || !is_rollup_consistent {
        ChecksState::Pending
    } else {
        ChecksState::Passed
    };
    Ok((state, failed_checks))
}

/// Fetches the log of a GitHub Actions job, whose id is that of its check run. Other checks have no log.
pub fn fetch_check_log(api: &RepositoryApi, check: &FailedCheck) -> Result<Option<String>> {
    let Some(job_id) = &check.job_id else { return Ok(None) };
    let path = format!("{}/actions/jobs/{}/logs", api.get_rest_path(), encode_url_component(job_id));
    let response = api.client.send(&ApiRequest::get(path))?;
    if matches!(response.status, 403 | 404 | 410) {
        return Ok(None);
    }
    Ok(Some(trim_job_log(&String::from_utf8_lossy(&response.require_success()?.body))))
}

/// Removes the timestamps of `log`, and the cleanup steps after its last error.
fn trim_job_log(log: &str) -> String {
    static TIMESTAMP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ").expect("the pattern is valid"));
    let cleanup_offset =
        log.rfind("##[error]").and_then(|offset| Some(offset + log[offset..].find("Post job cleanup.")?));
    TIMESTAMP.replace_all(&log[..cleanup_offset.unwrap_or(log.len())], "").into_owned()
}
