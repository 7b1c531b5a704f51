//! Lists workspaces with their git state and their activity.

use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};

use crate::agent::Agent;
use crate::common::error::{Diagnostic, Result, define_error_codes, get_error_code};
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::context::app::AppContext;
use crate::git::refs::{Branch, CommitId};
use crate::project::Project;
use crate::pull_request::pushed_branch::count_unpushed_commits;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::summary::PullRequestSummary;
use crate::service::context::RequestContext;
use crate::service::workspace::activity::{WorkspaceActivity, load_workspace_activities};
use crate::workspace::Workspace;
use crate::workspace::changes::status::{WorkspaceState, WorkspaceSummary, summarize_workspaces};
use crate::workspace::lifecycle::checkout_cache;

define_error_codes! {
    /// A warning: git could not read the status of a listed workspace.
    WORKSPACE_STATUS_UNAVAILABLE: Failed,
}

/// The request of [`list_workspaces`].
#[derive(Serialize, Deserialize)]
pub struct ListWorkspacesRequest {
    /// Keeps only the workspaces whose name, path or branch contains this text, ignoring case.
    pub filter: Option<String>,
    pub all_projects: bool,
}

/// One listed workspace. It is serialized as one flat object.
pub struct ListedWorkspace {
    pub summary: WorkspaceSummary,
    pub activity: WorkspaceActivity,
    /// `None` if it was never pushed.
    pub unpushed_commit_count: Option<usize>,
    /// Its pull request as the forge last reported it.
    pub pull_request: Option<PullRequestSummary>,
}

impl ListedWorkspace {
    /// Adds the activity and the stored state of the remote to each of `summaries`. It uses no network.
    pub(super) fn from_summaries(
        app: &AppContext,
        project: &Project,
        summaries: Vec<WorkspaceSummary>,
        agents: &[Agent],
    ) -> Result<Vec<Self>> {
        let mut activities = load_workspace_activities(app, project, agents)?;
        let records = PullRequestRecord::list_for_project(app, &project.id)?;
        let heads: Vec<_> = summaries.iter().filter_map(|it| Some((&it.workspace, it.head.as_ref()?))).collect();
        let unpushed_counts = count_unpushed_commits(app, project, &heads)?;
        let build_listing = |summary: WorkspaceSummary| {
            let Workspace { id, name, .. } = &summary.workspace;
            Self {
                activity: activities.remove(id).unwrap_or_default(),
                unpushed_commit_count: unpushed_counts.get(id).copied(),
                pull_request: records.iter().find(|it| it.workspace == *id).map(|record| record.to_summary(name)),
                summary,
            }
        };
        Ok(summaries.into_iter().map(build_listing).collect())
    }
}

impl Serialize for ListedWorkspace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        WorkspaceRow::new(self).serialize(serializer)
    }
}

/// The JSON form of a workspace.
#[derive(Serialize)]
struct WorkspaceRow<'a> {
    name: &'a Name,
    project: &'a Name,
    primary: bool,
    branch: Option<&'a Branch>,
    base: Option<&'a str>,
    head: Option<&'a CommitId>,
    #[serde(serialize_with = "serialize_path")]
    path: &'a Path,
    state: WorkspaceState,
    dirty: Option<bool>,
    changed_files: Option<usize>,
    /// The git command that is paused, such as `rebase`.
    operation: Option<&'static str>,
    ahead: Option<usize>,
    behind: Option<usize>,
    unpushed: Option<usize>,
    pr: Option<&'a PullRequestSummary>,
    #[serde(flatten)]
    activity: &'a WorkspaceActivity,
}

impl<'a> WorkspaceRow<'a> {
    fn new(listed: &'a ListedWorkspace) -> Self {
        let ListedWorkspace { summary, activity, .. } = listed;
        let workspace = &summary.workspace;
        Self {
            name: &workspace.name,
            project: &workspace.project.name,
            primary: workspace.is_primary(),
            branch: summary.branch.as_ref(),
            base: workspace.branch_info.as_ref().map(|branch_info| branch_info.base.get_name()),
            head: summary.head.as_ref(),
            path: &workspace.path,
            state: summary.state,
            dirty: summary.changed_file_count.map(|file_count| file_count > 0),
            changed_files: summary.changed_file_count,
            operation: summary.paused_operation.map(|operation| operation.command),
            ahead: summary.divergence.map(|divergence| divergence.ahead_count),
            behind: summary.divergence.map(|divergence| divergence.behind_count),
            unpushed: listed.unpushed_commit_count,
            pr: listed.pull_request.as_ref(),
            activity,
        }
    }
}

/// Lists the live and shelved workspaces. With `all_projects`, an unreadable repository is only a warning.
pub fn list_workspaces(context: &RequestContext, request: ListWorkspacesRequest) -> Result<Vec<ListedWorkspace>> {
    let app = context.get_app()?;
    let projects = if request.all_projects { Project::list_all(app)? } else { vec![context.resolve_project()?] };
    let mut listed_workspaces = Vec::new();
    for project in projects {
        let summaries = match summarize_workspaces(app, &project, Workspace::list_for_project(app, &project)?) {
            Ok(summaries) => summaries,
            Err(error) if request.all_projects => {
                let message = format!("project `{}`: {error:#}", project.name);
                context.report_warning(Diagnostic::new(get_error_code(&error), message));
                continue;
            }
            Err(error) => return Err(error),
        };
        let agents = Agent::list_all(app, Some(&project.id))?;
        listed_workspaces.extend(ListedWorkspace::from_summaries(app, &project, summaries, &agents)?);
    }
    if let Err(error) = checkout_cache::schedule_cache_eviction(app) {
        log::warn!("cannot schedule an eviction from the checkout cache: {error:#}");
    }
    if let Some(filter) = &request.filter {
        let lowercase_filter = filter.to_lowercase();
        listed_workspaces.retain(|listed| matches_filter(&listed.summary, &lowercase_filter));
    }
    for ListedWorkspace { summary, .. } in &listed_workspaces {
        if let Some(error) = &summary.error {
            let message = format!("`{}`: {error}", summary.workspace.name);
            context.report_warning(Diagnostic::new(WORKSPACE_STATUS_UNAVAILABLE, message));
        }
    }
    Ok(listed_workspaces)
}

fn matches_filter(summary: &WorkspaceSummary, lowercase_filter: &str) -> bool {
    let path = summary.workspace.path.to_string_lossy();
    let branch_name = summary.branch.as_ref().map_or("", Branch::as_str);
    [summary.workspace.name.as_str(), &path, branch_name]
        .iter()
        .any(|text| text.to_lowercase().contains(lowercase_filter))
}
