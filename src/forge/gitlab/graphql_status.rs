//! Fetches many merge requests in one GraphQL query.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::error::Result;
use crate::forge::api::ApiRequest;
use crate::forge::gitlab::project::{ProjectApi, format_job_id};
use crate::forge::gitlab::status::{MergeRequestSnapshot, PipelineSnapshot, is_merge_result_ref};
use crate::forge::types::FailedCheck;
use crate::git::refs::{Branch, CommitId};

/// GitLab limits a query's complexity to 250, and adds 5% of that of a node's fields for each node.
pub const MAX_BATCH_SIZE: usize = 50;

const STATUS_QUERY: &str = r#"
query Statuses($path: ID!, $iids: [String!], $count: Int) {
  project(fullPath: $path) {
    onlyAllowMergeIfPipelineSucceeds
    pipelines(first: 1) { nodes { id } }
    repository { blobs(paths: [".gitlab-ci.yml"]) { nodes { path } } }
    mergeRequests(iids: $iids, first: $count) {
      nodes {
        iid webUrl state draft sourceBranch targetBranch sourceProjectId targetProjectId diffHeadSha
        detailedMergeStatus conflicts autoMergeEnabled updatedAt userNotesCount hasCi approved
        approvedBy { nodes { id } }
        reviewers { nodes { mergeRequestInteraction { reviewState } } }
        headPipeline {
          id sha ref status
          project { id }
          jobs(statuses: [FAILED], retried: false, first: 20) { nodes { id name allowFailure failureMessage } }
        }
      }
    }
  }
}"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MergeRequest {
    iid: String,
    web_url: String,
    state: String,
    draft: bool,
    source_branch: String,
    target_branch: Branch,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    diff_head_sha: Option<CommitId>,
    detailed_merge_status: Option<String>,
    conflicts: bool,
    auto_merge_enabled: bool,
    updated_at: String,
    user_notes_count: Option<u64>,
    has_ci: bool,
    approved: bool,
    approved_by: Value,
    reviewers: Value,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: String,
    sha: Option<String>,
    #[serde(rename = "ref")]
    ref_name: Option<String>,
    status: String,
    project: Value,
    jobs: Value,
}

/// Fetches each of `numbers` that exists. There must be at most [`MAX_BATCH_SIZE`].
pub fn fetch_snapshots(api: &ProjectApi, numbers: &[u64]) -> Result<Vec<MergeRequestSnapshot>> {
    let iids: Vec<_> = numbers.iter().map(u64::to_string).collect();
    let variables = json!({ "path": api.repository.path, "iids": iids, "count": numbers.len() });
    let response: Value = api.client.send(&ApiRequest::graphql_query(STATUS_QUERY, variables))?.parse_json()?;
    if let Some(error) = response["errors"].get(0) {
        return Err(api.build_request_error(error["message"].as_str().unwrap_or("the query has errors")));
    }
    let project = &response["data"]["project"];
    let merge_requests = Vec::<MergeRequest>::deserialize(&project["mergeRequests"]["nodes"])
        .map_err(|error| api.build_request_error(&format!("the response is invalid: {error}")))?;
    let has_ci = project["onlyAllowMergeIfPipelineSucceeds"] == true
        || !get_nodes(&project["pipelines"]).is_empty()
        || !get_nodes(&project["repository"]["blobs"]).is_empty();
    let snapshots: Vec<_> = merge_requests
        .into_iter()
        .map(|merge_request| build_snapshot(api, merge_request, has_ci))
        .collect::<Result<_>>()?;
    request_conflict_checks(api, &snapshots);
    Ok(snapshots)
}

/// Asks GitLab to look for conflicts where a branch has moved. It does that only on request, and in the background.
fn request_conflict_checks(api: &ProjectApi, snapshots: &[MergeRequestSnapshot]) {
    let unchecked = snapshots.iter().filter(|snapshot| snapshot.detailed_merge_status == "unchecked");
    let filter: String = unchecked.map(|snapshot| format!("&iids%5B%5D={}", snapshot.number)).collect();
    let path = format!("{}/merge_requests?with_merge_status_recheck=true&per_page=100{filter}", api.get_path());
    if !filter.is_empty()
        && let Err(error) = api.client.send(&ApiRequest::get(path))
    {
        log::debug!("could not request a conflict check: {error:#}");
    }
}

fn get_nodes(connection: &Value) -> &[Value] {
    connection["nodes"].as_array().map_or(&[], Vec::as_slice)
}

/// Returns the REST id in a global id such as `gid://gitlab/Ci::Build/12`.
fn get_rest_id(global_id: &str) -> &str {
    global_id.rsplit('/').next().unwrap_or(global_id)
}

fn build_snapshot(api: &ProjectApi, merge_request: MergeRequest, has_ci: bool) -> Result<MergeRequestSnapshot> {
    let MergeRequest { iid, target_project_id, diff_head_sha, .. } = &merge_request;
    let number = iid.parse().map_err(|_| api.build_request_error(&format!("the iid `{iid}` is not a number")))?;
    // GitLab itself matches a pipeline for a merge result with the head.
    let pipeline = merge_request.head_pipeline.as_ref().filter(|pipeline| {
        pipeline.sha.as_deref() == diff_head_sha.as_ref().map(CommitId::as_str)
            || pipeline.ref_name.as_deref().is_some_and(is_merge_result_ref)
    });
    let comment_count = merge_request.user_notes_count.unwrap_or_default();
    Ok(MergeRequestSnapshot {
        number,
        pipeline: pipeline.map(|pipeline| build_pipeline_snapshot(pipeline, *target_project_id)),
        has_ci: has_ci || merge_request.has_ci || merge_request.head_pipeline.is_some(),
        fork_id: merge_request.source_project_id.filter(|id| Some(*id) != *target_project_id),
        url: merge_request.web_url,
        state: merge_request.state.to_lowercase(),
        is_draft: merge_request.draft,
        source_branch: merge_request.source_branch,
        target_branch: merge_request.target_branch,
        head_commit: merge_request.diff_head_sha,
        detailed_merge_status: merge_request.detailed_merge_status.unwrap_or_default().to_lowercase(),
        has_conflicts: merge_request.conflicts,
        is_auto_merge_enabled: merge_request.auto_merge_enabled,
        // `approved` is also true if the project requires no approval.
        is_approved: merge_request.approved && !get_nodes(&merge_request.approved_by).is_empty(),
        has_requested_changes: get_nodes(&merge_request.reviewers)
            .iter()
            .any(|reviewer| reviewer["mergeRequestInteraction"]["reviewState"] == "REQUESTED_CHANGES"),
        comments_version: format!("{} {comment_count}", merge_request.updated_at),
    })
}

fn build_pipeline_snapshot(pipeline: &Pipeline, target_project_id: Option<u64>) -> PipelineSnapshot {
    let project_id = pipeline.project["id"].as_str().and_then(|id| get_rest_id(id).parse().ok());
    let fork_id = project_id.filter(|id| Some(*id) != target_project_id);
    let build_failed_check = |job: &Value| {
        let job_id = get_rest_id(job["id"].as_str()?);
        Some(FailedCheck {
            id: format!("job/{job_id}"),
            name: job["name"].as_str().unwrap_or(job_id).into(),
            description: job["failureMessage"].as_str().unwrap_or_default().into(),
            url: None,
            job_id: Some(format_job_id(fork_id, job_id)),
        })
    };
    let failed_jobs = get_nodes(&pipeline.jobs).iter().filter(|job| job["allowFailure"] != true);
    PipelineSnapshot {
        id: get_rest_id(&pipeline.id).into(),
        status: pipeline.status.to_lowercase(),
        failed_jobs: failed_jobs.filter_map(build_failed_check).collect(),
    }
}
