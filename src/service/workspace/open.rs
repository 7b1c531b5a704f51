//! Finds the tmux session of a workspace, and starts one with a shell if there is none.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::common::error::{Context, Result};
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::context::app::AppContext;
use crate::service::context::RequestContext;
use crate::tab::Tab;
use crate::tmux::Tmux;
use crate::tmux::pane_state::Pane;
use crate::workspace::Workspace;

/// The tmux session of a workspace.
#[derive(Serialize)]
pub struct WorkspaceSession {
    #[serde(rename = "name")]
    pub workspace_name: Name,
    #[serde(rename = "session")]
    pub session_name: String,
    /// The socket of the tmux server.
    #[serde(serialize_with = "serialize_path")]
    pub socket: PathBuf,
    #[serde(skip)]
    tmux: Tmux,
    #[serde(skip)]
    pane: Pane,
}

/// Returns the session of the workspace `name`, or of the current one, and starts it if necessary.
pub fn open_workspace_session(context: &RequestContext, name: Option<&str>) -> Result<WorkspaceSession> {
    let workspace = context.resolve_workspace(name)?;
    let (tmux, pane) = ensure_workspace_session(context.get_app()?, &workspace)?;
    Ok(WorkspaceSession {
        workspace_name: workspace.name,
        session_name: pane.session_name.clone(),
        socket: tmux.get_socket().to_owned(),
        tmux,
        pane,
    })
}

/// Switches the caller's tmux client to `session`, or attaches the caller's terminal to it.
pub fn attach_to_session(session: &WorkspaceSession) -> Result<()> {
    session.tmux.switch_or_attach(session.pane.session.as_str())
}

/// Starts the session of `workspace` unless it exists, and returns its server and one of its panes.
pub fn ensure_workspace_session(app: &AppContext, workspace: &Workspace) -> Result<(Tmux, Pane)> {
    let _workspace_lock = workspace.lock_live(app)?;
    if let Some(session) = find_workspace_session(app, workspace)? {
        return Ok(session);
    }
    workspace.require_directory()?;
    Tab::open_shell(app, &workspace.prepare_session_spec(app)?)?;
    find_workspace_session(app, workspace)?
        .with_context(|| format!("the shell of workspace `{}` exited immediately", workspace.name))
}

/// Searches the current tmux server, and then the servers on which tabs of `workspace` were opened.
fn find_workspace_session(app: &AppContext, workspace: &Workspace) -> Result<Option<(Tmux, Pane)>> {
    let current_server = app.get_tmux()?;
    if let Some(pane) = find_session_pane(&current_server, workspace)? {
        return Ok(Some((current_server.clone(), pane)));
    }
    let sockets: BTreeSet<_> = Tab::list_in_workspace(app, &workspace.id)?.into_iter().map(|tab| tab.socket).collect();
    for socket in sockets.iter().filter(|socket| *socket != current_server.get_socket()) {
        let server = app.get_tmux_at_socket(socket)?;
        if let Some(pane) = find_session_pane(&server, workspace)? {
            return Ok(Some((server, pane)));
        }
    }
    Ok(None)
}

fn find_session_pane(server: &Tmux, workspace: &Workspace) -> Result<Option<Pane>> {
    Ok(server.list_panes()?.into_iter().find(|pane| pane.session_workspace.as_ref() == Some(&workspace.id)))
}
