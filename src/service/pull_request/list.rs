//! Lists the pull requests of a project's workspaces.

use crate::common::error::{Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::{refresh_pull_requests, refresh_workspaces};
use crate::pull_request::summary::PullRequestSummary;
use crate::service::context::RequestContext;
use crate::service::workspace::batch::BatchResponse;
use crate::workspace::Workspace;

/// Asks the forge, and lists the current pull request of each workspace, by the workspace's name.
///
/// If the query fails, the response has that error, and lists the open pull requests as unknown.
pub fn list_pull_requests(context: &RequestContext) -> Result<BatchResponse<PullRequestSummary>> {
    let (app, project) = (context.get_app()?, &context.resolve_project()?);
    let outcome = refresh_pull_requests(app, project).map(drop);
    let records = PullRequestRecord::list_for_project(app, &project.id)?;
    let summarize_workspace = |workspace: &Workspace| {
        Some(records.iter().find(|record| record.workspace == workspace.id)?.to_summary(&workspace.name))
    };
    let summaries = Workspace::list_for_project(app, project)?.iter().filter_map(summarize_workspace).collect();
    Ok(BatchResponse::new(summaries, outcome))
}

/// Asks the forge whether the open pull requests of `workspaces` have been merged, and returns their current records.
///
/// A failed query is only a warning, after which those workspaces count as unmerged.
pub fn reload_with_forge_merges(context: &RequestContext, workspaces: Vec<Workspace>) -> Result<Vec<Workspace>> {
    let app = context.get_app()?;
    match refresh_workspaces(app, &workspaces) {
        Err(error) if get_error_code(&error) != INTERRUPTED => {
            context.report_warning(Diagnostic::from_error(
                &error.context("cannot tell whether a pull request was merged"),
            ));
        }
        result => result?,
    }
    workspaces.iter().map(|workspace| Workspace::load_by_id(app, &workspace.project, &workspace.id)).collect()
}
