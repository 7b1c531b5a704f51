//! Fetches merge requests one by one through the REST API, for a server that rejects the GraphQL query.

use serde::Deserialize;
use serde_json::Value;

use crate::common::error::Result;
use crate::forge::api::{encode_url_component, map_concurrently};
use crate::forge::gitlab::project::{ProjectApi, RestMergeRequest, RestPipeline, format_job_id};
use crate::forge::gitlab::status::{MergeRequestSnapshot, PipelineSnapshot, is_merge_result_ref};
use crate::forge::types::FailedCheck;

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    allow_failure: Option<bool>,
    failure_reason: Option<String>,
    web_url: Option<String>,
}

/// Fetches each of `numbers` that exists.
pub fn fetch_snapshots(api: &ProjectApi, numbers: &[u64]) -> Result<Vec<MergeRequestSnapshot>> {
    let results = map_concurrently(numbers, |&number| fetch_snapshot(api, number))?;
    let mut snapshots: Vec<_> = results.into_iter().flatten().collect();
    // Without access to the project, each merge request is absent, and `fetch_has_ci` reports the cause.
    if snapshots.is_empty() || snapshots.iter().any(|snapshot| !snapshot.has_ci) {
        let has_ci = fetch_has_ci(api)?;
        snapshots.iter_mut().for_each(|snapshot| snapshot.has_ci |= has_ci);
    }
    Ok(snapshots)
}

fn fetch_has_ci(api: &ProjectApi) -> Result<bool> {
    let path = api.get_path();
    let project: Value = api.client.fetch_json(&path)?;
    let configuration_path = format!("{path}/repository/files/.gitlab-ci.yml?ref=HEAD");
    Ok(project["only_allow_merge_if_pipeline_succeeds"] == true
        || api.fetch_optional_feature(&format!("{path}/pipelines?per_page=1"))?.get(0).is_some()
        || api.fetch_optional_feature(&configuration_path)?.get("file_path").is_some())
}

fn fetch_snapshot(api: &ProjectApi, number: u64) -> Result<Option<MergeRequestSnapshot>> {
    let path = api.get_merge_request_path(number);
    let Some(merge_request) = api.client.fetch_optional_json::<RestMergeRequest>(&path)? else { return Ok(None) };
    let approvals = api.fetch_optional_feature(&format!("{path}/approvals"))?;
    let reviewers = api.fetch_optional_feature(&format!("{path}/reviewers?per_page=100"))?;
    let pipeline = match &merge_request.head_pipeline {
        Some(pipeline) => fetch_pipeline_snapshot(api, &merge_request, pipeline)?,
        None => None,
    };
    let comment_count = merge_request.user_notes_count.unwrap_or_default();
    Ok(Some(MergeRequestSnapshot {
        number,
        url: merge_request.web_url,
        state: merge_request.state,
        is_draft: merge_request.draft == Some(true),
        source_branch: merge_request.source_branch,
        fork_id: merge_request.source_project_id.filter(|id| Some(*id) != merge_request.target_project_id),
        target_branch: merge_request.target_branch,
        head_commit: merge_request.sha,
        detailed_merge_status: merge_request.detailed_merge_status.unwrap_or_default(),
        has_conflicts: merge_request.has_conflicts == Some(true),
        is_auto_merge_enabled: merge_request.merge_when_pipeline_succeeds == Some(true),
        is_approved: approvals["approved"] != false && approvals["approved_by"].get(0).is_some(),
        has_requested_changes: reviewers
            .as_array()
            .into_iter()
            .flatten()
            .any(|entry| entry["state"] == "requested_changes"),
        comments_version: format!("{} {comment_count}", merge_request.updated_at.unwrap_or_default()),
        pipeline,
        has_ci: merge_request.head_pipeline.is_some(),
    }))
}

/// Returns `None` if `pipeline` is that of an earlier commit, which `head_pipeline` is for a while after a push.
fn fetch_pipeline_snapshot(
    api: &ProjectApi,
    merge_request: &RestMergeRequest,
    pipeline: &RestPipeline,
) -> Result<Option<PipelineSnapshot>> {
    let (Some(head_commit), Some(pipeline_commit)) = (&merge_request.sha, &pipeline.sha) else { return Ok(None) };
    let fork_id = pipeline.project_id.filter(|id| Some(*id) != merge_request.target_project_id);
    let project_path = api.get_fork_path(fork_id);
    if pipeline_commit != head_commit.as_str() {
        if !pipeline.ref_name.as_deref().is_some_and(is_merge_result_ref) {
            return Ok(None);
        }
        let commit_path = format!("{project_path}/repository/commits/{}", encode_url_component(pipeline_commit));
        if api.fetch_optional_feature(&commit_path)?["parent_ids"][1] != head_commit.as_str() {
            return Ok(None);
        }
    }
    let mut jobs: Vec<Job> = Vec::new();
    if pipeline.status == "failed" {
        let jobs_path = format!("{project_path}/pipelines/{}/jobs?scope%5B%5D=failed&per_page=100", pipeline.id);
        jobs = api.client.fetch_all_pages(&jobs_path)?;
        jobs.retain(|job| job.status == "failed" && job.allow_failure != Some(true));
    }
    let build_failed_check = |job: Job| FailedCheck {
        id: format!("job/{}", job.id),
        name: job.name,
        description: job.failure_reason.unwrap_or_default().replace('_', " "),
        url: job.web_url,
        job_id: Some(format_job_id(fork_id, &job.id.to_string())),
    };
    let failed_jobs = jobs.into_iter().map(build_failed_check).collect();
    Ok(Some(PipelineSnapshot { id: pipeline.id.to_string(), status: pipeline.status.clone(), failed_jobs }))
}
