//! The description of a tab in a response.

use serde::Serialize;

use crate::tab::TabKind;
use crate::tab::listing::OpenTab;
use crate::tmux::{PaneId, WindowId};

/// The state of a tab's program.
#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TabState {
    Running,
    Exited,
}

/// Describes one tab.
#[derive(Serialize)]
pub struct TabSummary {
    pub name: String,
    /// The window index, or `None` if the tab is detached.
    pub index: Option<u32>,
    pub kind: TabKind,
    pub state: TabState,
    /// It is the current window of the workspace's session.
    #[serde(rename = "active")]
    pub is_active: bool,
    /// Its window is outside the workspace's session.
    #[serde(rename = "detached")]
    pub is_detached: bool,
    /// inspan opened it.
    #[serde(rename = "managed")]
    pub is_managed: bool,
    pub pane: PaneId,
    pub window: WindowId,
}

impl From<OpenTab> for TabSummary {
    fn from(tab: OpenTab) -> Self {
        Self {
            index: (!tab.is_detached).then_some(tab.index),
            kind: tab.get_kind(),
            state: if tab.pane.exit.is_some() { TabState::Exited } else { TabState::Running },
            is_active: tab.is_active,
            is_detached: tab.is_detached,
            is_managed: tab.record.is_some(),
            name: tab.name,
            pane: tab.pane.id,
            window: tab.pane.window,
        }
    }
}
