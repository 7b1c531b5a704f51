//! Lists a workspace's tabs from tmux: those that inspan opened, and the windows that the user added.

use std::collections::BTreeSet;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::context::app::AppContext;
use crate::process::table;
use crate::tab::{Tab, TabKind};
use crate::tmux::pane_state::Pane;
use crate::tmux::{PaneId, Tmux};

define_error_codes! {
    /// The operation needs a tab that inspan opened, and the user opened this window.
    TAB_NOT_MANAGED: Refused,
}

/// A tab whose pane exists in tmux.
#[derive(Clone)]
pub struct OpenTab {
    /// `None` for a window that the user opened.
    pub record: Option<Tab>,
    pub tmux: Tmux,
    pub pane: Pane,
    /// The other panes of its window that the user opened.
    split_panes: Vec<Pane>,
    /// The window's name, as the status line shows it.
    pub name: String,
    /// The window's index, as the status line shows it.
    pub index: u32,
    /// It is the current window of the workspace's session.
    pub is_active: bool,
    /// Its window is outside the workspace's session.
    pub is_detached: bool,
}

/// Lists the tabs of `workspace` by window index, with the detached ones last.
pub fn list_open_tabs(app: &AppContext, workspace: &WorkspaceId) -> Result<Vec<OpenTab>> {
    let records = Tab::list_in_workspace(app, workspace)?;
    let mut sockets: BTreeSet<_> = records.iter().map(|record| record.socket.clone()).collect();
    sockets.insert(app.get_tmux()?.get_socket().to_owned());
    let mut tabs = Vec::new();
    for socket in sockets {
        tabs.append(&mut list_tabs_on_server(&app.get_tmux_at_socket(&socket)?, workspace, &records)?);
    }
    tabs.sort_by_key(|tab| (tab.is_detached, tab.index));
    Ok(tabs)
}

fn list_tabs_on_server(tmux: &Tmux, workspace: &WorkspaceId, records: &[Tab]) -> Result<Vec<OpenTab>> {
    let mut panes = tmux.list_panes()?;
    let windows = tmux.list_windows()?;
    let is_in_workspace_session = |pane: &Pane| pane.session_workspace.as_ref() == Some(workspace);
    // tmux lists a pane once for each session that has it, and the first entry is used. This order prefers the
    // workspace's session, and within a window the pane that inspan launched.
    panes.sort_by_key(|pane| (!is_in_workspace_session(pane), pane.token.is_none()));

    let mut tabs: Vec<OpenTab> = Vec::new();
    for pane in &panes {
        let record = records.iter().find(|record| pane.token.as_ref() == Some(&record.token));
        let is_detached = !is_in_workspace_session(pane);
        let is_new_tab = match record {
            Some(_) => !tabs.iter().any(|tab| tab.pane.id == pane.id),
            None => !is_detached && pane.token.is_none() && !tabs.iter().any(|tab| tab.pane.window == pane.window),
        };
        if is_new_tab
            && let Some(window) =
                windows.iter().find(|entry| entry.window == pane.window && entry.session == pane.session)
        {
            tabs.push(OpenTab {
                record: record.cloned(),
                tmux: tmux.clone(),
                pane: pane.clone(),
                split_panes: panes.iter().filter(|other| is_user_split(other, pane)).cloned().collect(),
                name: window.name.clone(),
                index: window.index,
                is_active: window.is_active && !is_detached,
                is_detached,
            });
        }
    }
    Ok(tabs)
}

/// Returns whether the user opened `candidate` in the window of `tab_pane`.
fn is_user_split(candidate: &Pane, tab_pane: &Pane) -> bool {
    candidate.token.is_none()
        && candidate.id != tab_pane.id
        && candidate.window == tab_pane.window
        && candidate.session == tab_pane.session
}

impl OpenTab {
    /// Returns the tab's kind. A window that the user opened counts as a shell.
    pub fn get_kind(&self) -> TabKind {
        self.record.as_ref().map_or(TabKind::Shell, |record| record.kind)
    }

    /// Returns the tab's record, or the diagnostic for a window that the user opened. The caller adds the hint.
    pub fn require_record(&self) -> Result<&Tab, Diagnostic> {
        let build_error = || Diagnostic::new(TAB_NOT_MANAGED, format!("tab `{}` was not opened by inspan", self.name));
        self.record.as_ref().ok_or_else(build_error)
    }

    /// Returns whether closing the tab would terminate anything other than idle shells and the calling command.
    pub fn is_busy(&self, caller_pane: Option<&PaneId>) -> Result<bool> {
        // A window that the user opened closes with all of its panes.
        let split_panes = if self.record.is_none() { self.split_panes.as_slice() } else { &[] };
        for pane in split_panes.iter().chain([&self.pane]) {
            let process_count = table::collect_process_trees(&[pane.pid].into())?
                .into_iter()
                .filter(|&pid| !table::is_in_current_process_group(pid))
                .count();
            let is_shell = self.is_caller_pane(pane, caller_pane) || table::is_shell(&pane.command);
            if pane.exit.is_none() && (!is_shell || process_count > 1) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns whether `caller_pane` is a pane that the user split off this tab.
    pub(super) fn has_caller_in_split(&self, caller_pane: Option<&PaneId>) -> bool {
        self.split_panes.iter().any(|pane| self.is_caller_pane(pane, caller_pane))
    }

    /// Returns whether `pane`, on this tab's server, is `caller_pane`. Pane ids are unique only within a server.
    pub(super) fn is_caller_pane(&self, pane: &Pane, caller_pane: Option<&PaneId>) -> bool {
        caller_pane == Some(&pane.id) && self.tmux.is_enclosing_server()
    }
}
