//! Merges the pull request of a workspace, for the user.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::context::watchdog_process::ensure_watchdog_running;
use crate::pull_request::merge::{PullRequestMergeOptions, PullRequestMergeOutcome, merge_pull_request};
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::summary::PullRequestSummary;
use crate::service::authorization::UserOnlyOperation;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

/// The request of [`plan_pull_request_merge`].
#[derive(Serialize, Deserialize)]
pub struct MergePullRequestRequest {
    /// The workspace. `None` selects the current one.
    pub name: Option<String>,
    pub options: PullRequestMergeOptions,
}

/// A merge that the user can confirm.
#[derive(Serialize)]
pub struct PullRequestMergePlan {
    /// The pull request as it is stored.
    pub pull_request: PullRequestSummary,
    #[serde(skip)]
    workspace: Workspace,
    #[serde(skip)]
    options: PullRequestMergeOptions,
}

/// Finds the pull request to merge. It uses no network.
pub fn plan_pull_request_merge(
    context: &RequestContext,
    request: MergePullRequestRequest,
) -> Result<PullRequestMergePlan> {
    context.require_user(UserOnlyOperation::MergePullRequest)?;
    let workspace = context.resolve_workspace(request.name.as_deref())?;
    let pull_request =
        PullRequestRecord::load_for_workspace(context.get_app()?, &workspace)?.to_summary(&workspace.name);
    Ok(PullRequestMergePlan { pull_request, workspace, options: request.options })
}

/// Merges the pull request or schedules its merge, and returns its new state. Fails if a rule refuses.
pub fn execute_pull_request_merge(context: &RequestContext, plan: PullRequestMergePlan) -> Result<PullRequestSummary> {
    let (app, workspace) = (context.get_app()?, &plan.workspace);
    match merge_pull_request(app, workspace, &plan.options)? {
        PullRequestMergeOutcome::Merged => {}
        PullRequestMergeOutcome::Scheduled => ensure_watchdog_running(app),
        PullRequestMergeOutcome::Refused(refusal) => return Err(refusal.into()),
    }
    Ok(PullRequestRecord::load_for_workspace(app, workspace)?.to_summary(&workspace.name))
}
