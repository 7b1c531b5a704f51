//! Fetches the log of a job of Gitea Actions or Forgejo Actions.

use serde::Deserialize;

use crate::common::error::Result;
use crate::forge::api::ApiRequest;
use crate::forge::gitea::model::Repository;
use crate::forge::gitea::repository::{PAGE_SIZE, RepositoryApi};
use crate::forge::types::FailedCheck;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionsListing {
    workflow_runs: Vec<ActionsEntry>,
    jobs: Vec<ActionsEntry>,
}

/// A run or a job.
#[derive(Deserialize)]
struct ActionsEntry {
    id: u64,
    html_url: String,
}

/// Returns `actions/runs/RUN/jobs/JOB` if `url` is the page of a job of the repository at `repository_url`.
pub fn parse_job_path(url: &str, repository_url: &str) -> Option<String> {
    let (run, job) = url.strip_prefix(repository_url)?.strip_prefix("/actions/runs/")?.split_once("/jobs/")?;
    Some(format!("actions/runs/{}/jobs/{}", run.parse::<u64>().ok()?, job.parse::<u64>().ok()?))
}

/// Fetches the log of `check`, or returns `None` if it has none that the login may read.
pub fn fetch_job_log(client: &RepositoryApi, check: &FailedCheck) -> Result<Option<String>> {
    let Some(job_path) = &check.job_id else { return Ok(None) };
    let path = match find_job_id(client, check, job_path)? {
        Some(job_id) => client.format_path(format!("actions/jobs/{job_id}/logs")),
        // The web interface serves the logs of a public repository.
        None => {
            let repository: Repository = client.api.fetch_json(format!("repos/{}", client.repository.path))?;
            format!("{}/{job_path}/logs", repository.html_url)
        }
    };
    let response = client.api.send(&ApiRequest::get(path))?;
    let is_log =
        response.is_success() && !response.get_header("content-type").is_some_and(|name| name.contains("html"));
    Ok(is_log.then(|| String::from_utf8_lossy(&response.body).into_owned()))
}

/// Finds the id of the job at `job_path`. The numbers in that path can be indexes, which the API does not accept.
fn find_job_id(client: &RepositoryApi, check: &FailedCheck, job_path: &str) -> Result<Option<u64>> {
    // Only the repository's owner may list runs, and Forgejo has another format.
    let fetch_listing = |resource: String| -> Result<ActionsListing> {
        Ok(client.api.send(&ApiRequest::get(client.format_path(resource)))?.parse_json().unwrap_or_default())
    };
    let find_id = |entries: Vec<ActionsEntry>, path: &str| {
        entries.into_iter().find(|entry| entry.html_url.ends_with(path)).map(|entry| entry.id)
    };
    let Some(((commit, _), (run_path, _))) = check.id.split_once('/').zip(job_path.split_once("/jobs/")) else {
        return Ok(None);
    };
    let runs = fetch_listing(format!("actions/runs?head_sha={commit}&limit={PAGE_SIZE}"))?.workflow_runs;
    let run_resource = find_id(runs, run_path).map_or(run_path.into(), |run_id| format!("actions/runs/{run_id}"));
    Ok(find_id(fetch_listing(format!("{run_resource}/jobs?status=failure&limit={PAGE_SIZE}"))?.jobs, job_path))
}

#[cfg(test)]
mod tests {
    use super::parse_job_path;

    #[test]
    fn parse_job_path_accepts_only_jobs_of_the_repository() {
        let parse_url = |url| parse_job_path(url, "https://a.invalid/acme/shop");
        assert_eq!(parse_url("https://a.invalid/acme/shop/actions/runs/7/jobs/0").unwrap(), "actions/runs/7/jobs/0");
        assert_eq!(parse_url("https://ci.invalid/acme/shop/actions/runs/7/jobs/0"), None);
        assert_eq!(parse_url("https://a.invalid/acme/shop/actions/runs/7/jobs/../../x"), None);
    }
}
