//! Plans the shelving of workspaces.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::service::workspace::teardown_plan::TeardownPlan;
use crate::workspace::lifecycle::large_ignored_entries;
use crate::workspace::lifecycle::large_ignored_entries::LargeIgnoredEntry;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;

/// The request of [`plan_shelving`].
#[derive(Serialize, Deserialize)]
pub struct ShelveWorkspacesRequest {
    pub names: Vec<String>,
    /// Deletes the large ignored entries that can be made again, instead of keeping them on the shelf.
    pub delete_large_entries: bool,
}

/// The progress of [`plan_shelving`].
pub enum ShelvingPlanEvent<'a> {
    /// The ignored entries of this workspace are about to be measured.
    MeasurementStarted(&'a Name),
    LargeEntryFound {
        workspace_name: &'a Name,
        entry: &'a LargeIgnoredEntry,
    },
}

/// Plans the shelving of the named workspaces, and fails if any of them cannot be shelved.
pub fn plan_shelving(
    context: &RequestContext,
    request: ShelveWorkspacesRequest,
    mut on_event: impl FnMut(ShelvingPlanEvent),
) -> Result<TeardownPlan> {
    let app = context.get_app()?;
    let workspaces = context.resolve_workspaces(&request.names)?;
    // `resolve_workspaces` returns at least one workspace, and all are of one project.
    let git = workspaces[0].project.open_git(app)?;
    let mut paths_to_delete = HashMap::new();
    for workspace in &workspaces {
        workspace.require_branch_info()?;
        workspace.ensure_not_shelved()?;
        on_event(ShelvingPlanEvent::MeasurementStarted(&workspace.name));
        let large_entries = large_ignored_entries::list_large_ignored_entries(&git, workspace)?;
        for entry in &large_entries {
            on_event(ShelvingPlanEvent::LargeEntryFound { workspace_name: &workspace.name, entry });
        }
        if request.delete_large_entries {
            let reproducible_entries = large_entries.into_iter().filter(|entry| entry.is_reproducible);
            paths_to_delete.insert(workspace.id.clone(), reproducible_entries.map(|entry| entry.path).collect());
        }
    }
    TeardownPlan::validate_workspaces(app, TeardownMode::Shelve, workspaces, paths_to_delete)
}
