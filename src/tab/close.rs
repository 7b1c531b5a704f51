//! Closes tabs: relocates tmux clients, terminates every process that the tabs started, then closes the panes.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::context::caller::LAUNCH_VARIABLE;
use crate::process::terminate::{ProcessMarkers, TerminatedProcesses};
use crate::process::{interrupt, table, terminate};
use crate::tab::{SessionSpec, Tab};
use crate::tmux::pane_state::Pane;
use crate::tmux::{Tmux, WindowId};

/// The pane in which this command runs, if it is among those to close.
///
/// Closing it is deferred until the command has finished its work and its output.
#[must_use]
#[derive(Default)]
pub struct CallerPane(Option<(Tmux, Pane)>);

impl CallerPane {
    /// Returns whichever of `self` and `other` holds a pane.
    pub fn merge_with(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// Closes the pane, if there is one. That closes this process's terminal, so it must be a command's last step.
    pub fn close_pane(self, app: &AppContext, fallback_session: Option<&SessionSpec>) -> Result<()> {
        let Some((tmux, pane)) = self.0 else { return Ok(()) };
        interrupt::ignore_sighup()?;
        relocate_clients(app, &tmux, &tmux.list_panes()?, &[&pane], fallback_session)?;
        tmux.close_panes(&[&pane])
    }
}

/// Selects the panes to close.
#[derive(Clone, Copy)]
pub enum CloseScope<'a> {
    /// One tab that inspan opened.
    Tab(&'a Tab),
    /// A window that the user opened in the workspace's session, on the server with this socket.
    Window(&'a Path, &'a WindowId),
    /// The workspace's tabs in any session, and the panes that the user opened in the workspace's session.
    Workspace,
}

/// Closes the panes in `scope`, except the caller's own, which it returns.
///
/// A client whose session closes is switched to `fallback_session`, or else to any other session.
pub fn close_tabs(
    app: &AppContext,
    session: &SessionSpec,
    scope: CloseScope,
    fallback_session: Option<&SessionSpec>,
) -> Result<CallerPane> {
    let (caller_pane, _) = close_tabs_with_report(app, session, scope, fallback_session)?;
    Ok(caller_pane)
}

/// Closes panes as [`close_tabs`] does, and also returns the processes that it terminated.
pub fn close_tabs_with_report(
    app: &AppContext,
    session: &SessionSpec,
    scope: CloseScope,
    fallback_session: Option<&SessionSpec>,
) -> Result<(CallerPane, TerminatedProcesses)> {
    let tabs = match scope {
        CloseScope::Tab(tab) => vec![tab.clone()],
        CloseScope::Window(..) => Vec::new(),
        CloseScope::Workspace => Tab::list_in_workspace(app, &session.workspace)?,
    };
    let servers = list_server_panes(app, scope, &tabs)?;

    let ancestor_pids = table::list_self_and_ancestors();
    // A recorded process is terminated even if its server is unreachable.
    let mut root_pids: BTreeSet<u32> = tabs.iter().filter(|tab| tab.is_running()).map(|tab| tab.pid).collect();
    let mut caller_pane = CallerPane::default();
    let mut panes_to_close = Vec::new();
    for (tmux, panes) in &servers {
        let is_in_scope = |pane: &&Pane| match (&pane.token, scope) {
            (Some(token), _) => tabs.iter().any(|tab| tab.token == *token),
            (None, CloseScope::Tab(_)) => false,
            (None, CloseScope::Window(_, window)) => pane.window == *window,
            (None, CloseScope::Workspace) => {
                pane.session_workspace.as_ref() == Some(&session.workspace) && !is_linked_elsewhere(pane, panes)
            }
        };
        let (caller_panes, other_panes): (Vec<&Pane>, Vec<&Pane>) =
            panes.iter().filter(is_in_scope).partition(|pane| pane.exit.is_none() && ancestor_pids.contains(&pane.pid));
        let running_panes = caller_panes.iter().chain(&other_panes).filter(|pane| pane.exit.is_none());
        root_pids.extend(running_panes.map(|pane| pane.pid));
        if let Some(&pane) = caller_panes.first() {
            caller_pane = caller_pane.merge_with(CallerPane(Some((tmux.clone(), pane.clone()))));
        }
        relocate_clients(app, tmux, panes, &other_panes, fallback_session)?;
        panes_to_close.push((tmux, other_panes));
    }

    let environment_entries: Vec<OsString> = tabs
        .iter()
        .filter(|tab| tab.kind.is_supervised())
        .map(|tab| format!("{LAUNCH_VARIABLE}={}", tab.token).into())
        .collect();
    let markers = ProcessMarkers { environment_entries: &environment_entries, directory: &session.directory };
    let terminated_processes = terminate::terminate_process_trees(root_pids, Some(markers))?;
    for (tmux, panes) in panes_to_close {
        tmux.close_panes(&panes)?;
    }
    // A power failure also ends the tabs, so this write needs no fsync.
    app.state_db
        .run_without_sync(|| app.state_db.run_transaction(|| tabs.iter().try_for_each(|tab| tab.delete_record(app))))?;
    Ok((caller_pane, terminated_processes))
}

/// Lists all panes of each server that can have a pane in `scope`.
fn list_server_panes(app: &AppContext, scope: CloseScope, tabs: &[Tab]) -> Result<Vec<(Tmux, Vec<Pane>)>> {
    let mut sockets: BTreeSet<PathBuf> = tabs.iter().map(|tab| tab.socket.clone()).collect();
    match scope {
        CloseScope::Tab(_) => {}
        CloseScope::Window(socket, _) => {
            sockets.insert(socket.to_owned());
        }
        CloseScope::Workspace => {
            sockets.insert(app.get_tmux()?.get_socket().to_owned());
        }
    }
    let mut servers = Vec::new();
    for socket in sockets {
        let tmux = app.get_tmux_at_socket(&socket)?;
        let panes = tmux.list_panes()?;
        servers.push((tmux, panes));
    }
    Ok(servers)
}

/// Returns whether the window of `pane` is also in another session. The user linked it, so the workspace does not own it.
fn is_linked_elsewhere(pane: &Pane, all_panes: &[Pane]) -> bool {
    all_panes.iter().any(|other| other.id == pane.id && other.session != pane.session && !other.is_session_grouped)
}

/// Switches each client whose session would close with `closing_panes`.
///
/// The target is the client's previous session, else `fallback_session`, else any remaining session. If none remains,
/// a shell is opened in `fallback_session`.
pub(super) fn relocate_clients(
    app: &AppContext,
    tmux: &Tmux,
    all_panes: &[Pane],
    closing_panes: &[&Pane],
    fallback_session: Option<&SessionSpec>,
) -> Result<()> {
    if !closing_panes.iter().any(|pane| pane.is_visible) {
        return Ok(());
    }
    let remaining_panes: Vec<&Pane> =
        all_panes.iter().filter(|pane| !closing_panes.iter().any(|closing| closing.id == pane.id)).collect();
    let fallback_pane = fallback_session.and_then(|session| {
        remaining_panes.iter().find(|pane| pane.session_workspace.as_ref() == Some(&session.workspace))
    });
    let mut fallback_target = fallback_pane.or(remaining_panes.first()).map(|pane| pane.session.to_string());
    for client in tmux.list_clients()? {
        if remaining_panes.iter().any(|pane| pane.session == client.session) {
            continue;
        }
        if fallback_target.is_none()
            && let Some(session) = fallback_session
            && app.get_tmux()?.get_socket() == tmux.get_socket()
        {
            fallback_target = Some(Tab::open_shell(app, session)?.pane.to_string());
        }
        let previous_pane = remaining_panes.iter().find(|pane| pane.session_name == client.previous_session_name);
        if let Some(target) = previous_pane.map(|pane| pane.session.as_str()).or(fallback_target.as_deref()) {
            tmux.switch_client(&client.name, target)?;
        }
    }
    Ok(())
}
