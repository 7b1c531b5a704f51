//! Renames a tab's window.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::service::tab::selector::TabSelector;
use crate::service::tab::summary::TabSummary;

/// The parameters of [`rename_tab`].
#[derive(Serialize, Deserialize)]
pub struct RenameTabRequest {
    pub selector: TabSelector,
    pub new_name: Name,
}

/// The result of [`rename_tab`].
#[derive(Serialize)]
pub struct RenameTabResponse {
    pub previous_name: String,
    pub tab: TabSummary,
}

/// Renames a tab's window. The name of an agent in the tab does not change.
pub fn rename_tab(context: &RequestContext, request: RenameTabRequest) -> Result<RenameTabResponse> {
    let mut tab = request.selector.resolve_tab(context)?.tab;
    tab.tmux.rename_window(&tab.pane.window, &request.new_name)?;
    let previous_name = std::mem::replace(&mut tab.name, request.new_name.to_string());
    Ok(RenameTabResponse { previous_name, tab: tab.into() })
}
