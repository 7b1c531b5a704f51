//! Lists a workspace's tabs.

use serde::Serialize;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::service::tab::summary::TabSummary;
use crate::tab::listing::list_open_tabs;

/// The result of [`list_tabs`].
#[derive(Serialize)]
pub struct ListTabsResponse {
    pub workspace_name: Name,
    /// Ordered by window index, with the detached tabs last.
    pub tabs: Vec<TabSummary>,
}

/// Lists the open tabs of a workspace. `None` selects the current workspace.
pub fn list_tabs(context: &RequestContext, workspace_name: Option<&str>) -> Result<ListTabsResponse> {
    let workspace = context.resolve_workspace(workspace_name)?;
    let tabs = list_open_tabs(context.get_app()?, &workspace.id)?;
    Ok(ListTabsResponse { workspace_name: workspace.name, tabs: tabs.into_iter().map(TabSummary::from).collect() })
}
