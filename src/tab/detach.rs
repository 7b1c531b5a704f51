//! Moves a tab's window out of its workspace's session, and back. The tab's program keeps running.

use crate::common::error::{Context, Result};
use crate::context::app::AppContext;
use crate::tab::listing::OpenTab;
use crate::tab::{SessionSpec, Tab};
use crate::tmux::SessionId;

impl OpenTab {
    /// Moves the window to the workspace's `-detached` session. `all_tabs` are the workspace's open tabs.
    pub fn detach_window(&self, app: &AppContext, session: &SessionSpec, all_tabs: &[OpenTab]) -> Result<()> {
        self.require_record().map_err(|error| error.with_hint("move it with `tmux move-window`"))?;
        if self.is_detached {
            return Ok(());
        }
        // A session closes with its last window.
        if !all_tabs.iter().any(|other| !other.is_detached && other.pane.window != self.pane.window) {
            Tab::open_shell(app, session)?;
        }
        let detached_session_name = format!("{}-detached", session.format_session_name());
        match self.tmux.list_panes()?.iter().find(|pane| pane.session_name == detached_session_name) {
            Some(pane) => self.tmux.move_window(&self.pane, &pane.session),
            None => self.tmux.move_window_to_new_session(&self.pane, &detached_session_name),
        }
    }

    /// Moves the window back to the workspace's session, which it creates with a shell if necessary.
    pub fn attach_window(&self, app: &AppContext, session: &SessionSpec) -> Result<()> {
        if !self.is_detached {
            return Ok(());
        }
        let session_id = match self.find_session_id(session)? {
            Some(session_id) => session_id,
            None => {
                Tab::open_shell(app, session)?;
                self.find_session_id(session)?.context("the workspace's session is on another tmux server")?
            }
        };
        self.tmux.move_window(&self.pane, &session_id)
    }

    /// Returns the id of the workspace's session on this tab's server.
    fn find_session_id(&self, session: &SessionSpec) -> Result<Option<SessionId>> {
        let mut panes = self.tmux.list_panes()?.into_iter();
        Ok(panes.find(|pane| pane.session_workspace.as_ref() == Some(&session.workspace)).map(|pane| pane.session))
    }
}
