//! Plans the removal of workspaces.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::service::pull_request::list::reload_with_forge_merges;
use crate::service::workspace::teardown_plan::TeardownPlan;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;

/// The request of [`plan_removal`].
#[derive(Serialize, Deserialize)]
pub struct RemoveWorkspacesRequest {
    pub names: Vec<String>,
    /// Removes a workspace even if it has unsaved work.
    pub force: bool,
}

/// Plans the removal of the named workspaces, and fails if any of them cannot be removed.
pub fn plan_removal(context: &RequestContext, request: RemoveWorkspacesRequest) -> Result<TeardownPlan> {
    let mut workspaces = context.resolve_workspaces(&request.names)?;
    if !request.force {
        workspaces = reload_with_forge_merges(context, workspaces)?;
    }
    let mode = if request.force { TeardownMode::ForcedRemove } else { TeardownMode::Remove };
    TeardownPlan::validate_workspaces(context.get_app()?, mode, workspaces, HashMap::new())
}
