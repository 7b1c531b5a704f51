//! The REST paths of a project, and its merge request resource.

use serde::Deserialize;
use serde_json::Value;

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::text::format_excerpt;
use crate::forge::api::{ApiClient, ApiRequest, encode_url_component};
use crate::forge::interface::FORGE_REQUEST_FAILED;
use crate::forge::types::ForgeRepository;
use crate::git::refs::{Branch, CommitId};

const MAX_ERROR_TEXT_WIDTH: usize = 500;

/// The API of one project.
pub struct ProjectApi {
    pub client: ApiClient,
    pub repository: ForgeRepository,
}

/// A merge request in the REST API. Lists omit `head_pipeline` and `user`.
#[derive(Deserialize)]
pub struct RestMergeRequest {
    pub iid: u64,
    pub web_url: String,
    pub state: String,
    pub source_branch: String,
    pub target_branch: Branch,
    pub source_project_id: Option<u64>,
    pub target_project_id: Option<u64>,
    pub sha: Option<CommitId>,
    pub draft: Option<bool>,
    pub has_conflicts: Option<bool>,
    pub detailed_merge_status: Option<String>,
    /// Whether auto-merge is enabled, with any strategy.
    pub merge_when_pipeline_succeeds: Option<bool>,
    pub merge_error: Option<String>,
    pub updated_at: Option<String>,
    pub user_notes_count: Option<u64>,
    pub head_pipeline: Option<RestPipeline>,
    #[serde(default)]
    pub user: Value,
}

/// A pipeline in the REST API.
#[derive(Deserialize)]
pub struct RestPipeline {
    pub id: u64,
    pub project_id: Option<u64>,
    pub sha: Option<String>,
    #[serde(rename = "ref")]
    pub ref_name: Option<String>,
    pub status: String,
}

/// Returns the REST path of the project `repository`.
pub fn get_project_path(repository: &ForgeRepository) -> String {
    format!("projects/{}", encode_url_component(&repository.path))
}

/// Builds the `job_id` of a failed check. The pipeline of a merge request from a fork can belong to `fork_id`.
pub fn format_job_id(fork_id: Option<u64>, job_id: &str) -> String {
    fork_id.map_or_else(|| job_id.into(), |fork_id| format!("{fork_id}/{job_id}"))
}

impl ProjectApi {
    /// Returns the REST path of the project.
    pub fn get_path(&self) -> String {
        get_project_path(&self.repository)
    }

    /// Returns the REST path of the project `fork_id`, or without it of this project.
    pub fn get_fork_path(&self, fork_id: Option<u64>) -> String {
        fork_id.map_or_else(|| self.get_path(), |id| format!("projects/{id}"))
    }

    /// Returns the REST path of the merge request `number`.
    pub fn get_merge_request_path(&self, number: u64) -> String {
        format!("{}/merge_requests/{number}", self.get_path())
    }

    /// Returns the REST path of a job whose id is from [`format_job_id`].
    pub fn get_job_path(&self, job_id: &str) -> String {
        let (fork_id, job_id) = job_id.split_once('/').unwrap_or(("", job_id));
        format!("{}/jobs/{}", self.get_fork_path(fork_id.parse().ok()), encode_url_component(job_id))
    }

    /// Fetches the merge request `number`.
    pub fn fetch_merge_request(&self, number: u64) -> Result<RestMergeRequest> {
        self.client.fetch_json(self.get_merge_request_path(number))
    }

    /// Fetches `path`, or returns null if the project has disabled that feature or the server lacks it.
    pub fn fetch_optional_feature(&self, path: &str) -> Result<Value> {
        let response = self.client.send(&ApiRequest::get(path))?;
        if matches!(response.status, 403 | 404) { Ok(Value::Null) } else { response.parse_json() }
    }

    /// Builds a [`FORGE_REQUEST_FAILED`] error that names the project and `reason`.
    pub fn build_request_error(&self, reason: &str) -> Error {
        let ForgeRepository { host, path } = &self.repository;
        let message = format!("a request about {host}/{path} failed: {}", format_excerpt(reason, MAX_ERROR_TEXT_WIDTH));
        Diagnostic::new(FORGE_REQUEST_FAILED, message).into()
    }
}
