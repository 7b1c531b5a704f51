//! Counts the commits that workspaces have not pushed, for the poller and `status`.

use std::collections::HashMap;

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::context::app::AppContext;
use crate::project::Project;
use crate::pull_request::pushed_branch::count_unpushed_commits;
use crate::workspace::Workspace;

/// Counts the unpushed commits of each of `workspaces` that was ever pushed. It uses no network.
pub fn count_unpushed_by_workspace(
    app: &AppContext,
    project: &Project,
    workspaces: &[&Workspace],
) -> Result<HashMap<WorkspaceId, usize>> {
    if workspaces.is_empty() {
        return Ok(HashMap::new());
    }
    let refs = project.open_git(app)?.read_refs()?;
    let heads: Vec<_> = workspaces
        .iter()
        .filter_map(|&workspace| Some((workspace, refs.get_branch_tip(&workspace.branch_info.as_ref()?.branch)?)))
        .collect();
    count_unpushed_commits(app, project, &heads)
}
