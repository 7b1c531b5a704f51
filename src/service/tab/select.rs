//! Changes the current tab of a workspace's session. Switching the user's terminal is left to the front end.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::service::tab::selector::TabSelector;
use crate::service::tab::summary::TabSummary;
use crate::tab::listing::{OpenTab, list_open_tabs};
use crate::tab::resolve::build_no_open_tab_error;
use crate::tmux::{PaneId, Tmux};

/// The pane to which a front end may switch the user's terminal.
pub struct SwitchTarget {
    pub tmux: Tmux,
    pub pane: PaneId,
}

/// A tab that has become the current tab of its session.
#[derive(Serialize)]
pub struct SelectTabResponse {
    pub tab: TabSummary,
    #[serde(skip)]
    pub switch_target: SwitchTarget,
}

/// A direction in the order of window indexes.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Next,
    Previous,
}

/// The parameters of [`select_adjacent_tab`].
#[derive(Serialize, Deserialize)]
pub struct SelectAdjacentTabRequest {
    /// `None` selects the current workspace.
    pub workspace: Option<String>,
    pub direction: Direction,
}

/// Makes a tab the current tab of its session.
pub fn select_tab(context: &RequestContext, selector: TabSelector) -> Result<SelectTabResponse> {
    activate_tab(selector.resolve_tab(context)?.tab)
}

/// Selects the tab after or before the current one, wrapping around at either end.
pub fn select_adjacent_tab(context: &RequestContext, request: SelectAdjacentTabRequest) -> Result<SelectTabResponse> {
    let workspace = context.resolve_workspace(request.workspace.as_deref())?;
    let mut tabs = list_open_tabs(context.get_app()?, &workspace.id)?;
    tabs.retain(|tab| !tab.is_detached);
    tabs.dedup_by(|tab, previous| tab.pane.window == previous.pane.window);
    let current_index = tabs.iter().position(|tab| tab.is_active).ok_or_else(build_no_open_tab_error)?;
    let adjacent_index = match request.direction {
        Direction::Next => (current_index + 1) % tabs.len(),
        Direction::Previous => (current_index + tabs.len() - 1) % tabs.len(),
    };
    activate_tab(tabs.swap_remove(adjacent_index))
}

/// Selects the window and the pane of `tab` in tmux.
pub(super) fn activate_tab(tab: OpenTab) -> Result<SelectTabResponse> {
    tab.tmux.select_pane(&tab.pane)?;
    let switch_target = SwitchTarget { tmux: tab.tmux.clone(), pane: tab.pane.id.clone() };
    Ok(SelectTabResponse { tab: TabSummary { is_active: true, ..tab.into() }, switch_target })
}
