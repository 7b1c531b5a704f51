//! Closes the stale tabs of all projects.

use serde::Serialize;

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::tab::clean::{StalePane, close_stale_panes, list_stale_panes};
use crate::tmux::PaneId;

/// Describes a tab whose program has exited or has no record.
#[derive(Serialize)]
pub struct StaleTabSummary {
    pub name: String,
    pub pane: PaneId,
    /// If set, the front end asks for confirmation.
    #[serde(rename = "running")]
    pub is_running: bool,
    #[serde(skip)]
    pub session_name: String,
}

/// The result of [`plan_tab_cleanup`].
#[derive(Serialize)]
pub struct TabCleanupPlan {
    pub tabs: Vec<StaleTabSummary>,
    #[serde(skip)]
    stale_panes: Vec<StalePane>,
}

/// Lists the stale tabs. It changes nothing.
pub fn plan_tab_cleanup(context: &RequestContext) -> Result<TabCleanupPlan> {
    let stale_panes = list_stale_panes(context.get_app()?)?;
    let summarize_pane = |StalePane { name, pane, .. }: &StalePane| StaleTabSummary {
        name: name.clone(),
        pane: pane.id.clone(),
        is_running: pane.exit.is_none(),
        session_name: pane.session_name.clone(),
    };
    Ok(TabCleanupPlan { tabs: stale_panes.iter().map(summarize_pane).collect(), stale_panes })
}

/// Closes the planned tabs, and returns their summaries.
pub fn execute_tab_cleanup(context: &RequestContext, plan: TabCleanupPlan) -> Result<Vec<StaleTabSummary>> {
    close_stale_panes(context.get_app()?, &plan.stale_panes)?;
    Ok(plan.tabs)
}
