//! The watchdog's view of pull requests. It reads only the store, and leaves each query of a forge to a worker.

use std::collections::HashMap;

use serde::Serialize;

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::forge::types::{ChecksState, PullRequestStatus, ReviewState};
use crate::project::Project;
use crate::pull_request::feedback::schedule::{list_projects_to_poll, spawn_poll_if_due};
use crate::pull_request::feedback::unpushed::count_unpushed_by_workspace;
use crate::pull_request::feedback::watch::PullRequestWatch;
use crate::pull_request::pushed_branch::PushedBranch;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::summary::PullRequestSummary;
use crate::watchdog::badges::StatusCounts;
use crate::workspace::Workspace;

/// What tmux shows of the open pull requests. No text in it comes from a forge.
#[derive(Default)]
pub struct PullRequestBadges {
    pub labels: HashMap<WorkspaceId, String>,
    pub counts: StatusCounts,
}

/// A workspace with an open pull request or with commits that its remote branch lacks.
#[derive(Serialize)]
pub struct PushedWorkspaceStatus {
    pub name: Name,
    pub project: Name,
    #[serde(rename = "unpushed")]
    pub unpushed_count: Option<usize>,
    #[serde(rename = "pr")]
    pub pull_request: Option<PullRequestSummary>,
}

/// Starts the polls that are due, and returns whether any project needs polling.
pub(super) fn spawn_due_polls(app: &AppContext) -> Result<bool> {
    let projects = list_projects_to_poll(app)?;
    projects.iter().try_for_each(|project| spawn_poll_if_due(app, project))?;
    Ok(!projects.is_empty())
}

/// Builds the badges of all open pull requests.
pub(super) fn load_pull_request_badges(app: &AppContext) -> Result<PullRequestBadges> {
    let mut badges = PullRequestBadges::default();
    for record in PullRequestRecord::list_for_all_projects(app)?.into_iter().filter(PullRequestRecord::is_open) {
        let watch = PullRequestWatch::find_by_workspace(app, &record.workspace)?;
        // A push since the last poll has made that poll's count obsolete.
        let watch = watch.filter(|watch| watch.status.head_commit == record.status.head_commit);
        let unpushed_count = watch.and_then(|watch| watch.unpushed_count).unwrap_or(0);
        let keywords = list_keywords(record.get_known_status());
        let mut label = format!("PR{}", record.status.number);
        for keyword in &keywords {
            label += &format!(" {keyword}");
            *badges.counts.entry(format!("pr_{keyword}")).or_default() += 1;
        }
        if unpushed_count > 0 {
            label += &format!(" +{unpushed_count}");
            *badges.counts.entry("pr_unpushed".into()).or_default() += 1;
        }
        badges.labels.insert(record.workspace, label);
    }
    Ok(badges)
}

/// Lists a word for the checks and one for the review of `status`, where there are any. `None` is unknown.
fn list_keywords(status: Option<&PullRequestStatus>) -> Vec<String> {
    let Some(status) = status else { return vec!["unknown".into()] };
    let checks = (status.checks != ChecksState::None).then(|| status.checks.to_string());
    let review = match status.review {
        ReviewState::None => None,
        ReviewState::Approved => Some("approved".into()),
        ReviewState::ChangesRequested => Some("changes".into()),
    };
    checks.into_iter().chain(review).collect()
}

/// Lists the workspaces of `project` that have an open pull request or unpushed commits. It uses no network.
pub(super) fn list_pushed_workspaces(app: &AppContext, project: &Project) -> Result<Vec<PushedWorkspaceStatus>> {
    let mut pushed_workspaces = Vec::new();
    for workspace in Workspace::list_for_project(app, project)? {
        let record = PullRequestRecord::find_for_workspace(app, &workspace.id)?;
        if record.is_some() || PushedBranch::find_for_workspace(app, &workspace.id)?.is_some() {
            pushed_workspaces.push((workspace, record.filter(PullRequestRecord::is_open)));
        }
    }
    let workspaces: Vec<&Workspace> = pushed_workspaces.iter().map(|(workspace, _)| workspace).collect();
    let unpushed_counts = count_unpushed_by_workspace(app, project, &workspaces)?;
    let statuses = pushed_workspaces.iter().map(|(workspace, record)| PushedWorkspaceStatus {
        name: workspace.name.clone(),
        project: project.name.clone(),
        unpushed_count: unpushed_counts.get(&workspace.id).copied(),
        pull_request: record.as_ref().map(|record| record.to_summary(&workspace.name)),
    });
    Ok(statuses.filter(|status| status.pull_request.is_some() || status.unpushed_count > Some(0)).collect())
}
