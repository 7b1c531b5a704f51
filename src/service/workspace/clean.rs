//! Plans the removal of the workspaces that are merged.

use rayon::prelude::*;
use serde::Serialize;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::service::pull_request::list::reload_with_forge_merges;
use crate::service::workspace::retention::{RetentionReason, list_retention_reasons};
use crate::service::workspace::teardown_plan::TeardownPlan;
use crate::workspace::disk::measure_disk_usage;

/// The response of [`plan_cleanup`].
#[derive(Serialize)]
pub struct CleanupPlan {
    /// One decision for each live workspace except the primary checkout.
    pub decisions: Vec<CleanupDecision>,
    /// The plan that removes the merged workspaces.
    #[serde(skip)]
    pub teardown: TeardownPlan,
}

/// Whether one workspace is removed.
#[derive(Serialize)]
pub struct CleanupDecision {
    pub name: Name,
    /// The disk usage of its directory.
    pub bytes: u64,
    #[serde(rename = "remove")]
    pub should_remove: bool,
    #[serde(rename = "reason")]
    pub retention_reason: Option<RetentionReason>,
}

/// Decides for each workspace of the project whether it is merged and can be removed.
pub fn plan_cleanup(context: &RequestContext) -> Result<CleanupPlan> {
    let app = context.get_app()?;
    let workspaces = reload_with_forge_merges(context, context.list_branch_workspaces()?)?;
    let git = context.resolve_project()?.open_git(app)?;
    let sizes: Vec<u64> = workspaces.par_iter().map(|workspace| measure_disk_usage(&workspace.path).bytes).collect();
    let retention_reasons = list_retention_reasons(app, &git, &workspaces)?;

    let mut decisions = Vec::new();
    let mut merged_workspaces = Vec::new();
    for ((workspace, bytes), retention_reason) in workspaces.into_iter().zip(sizes).zip(retention_reasons) {
        let should_remove = retention_reason.is_none();
        decisions.push(CleanupDecision { name: workspace.name.clone(), bytes, should_remove, retention_reason });
        if should_remove {
            merged_workspaces.push(workspace);
        }
    }
    Ok(CleanupPlan { decisions, teardown: TeardownPlan::from_merged_workspaces(merged_workspaces) })
}
