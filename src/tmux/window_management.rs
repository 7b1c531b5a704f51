//! Lists, selects, renames and moves existing windows.

use std::path::PathBuf;

use crate::common::error::{Context, Result};
use crate::common::id::{LaunchId, Nonce, WorkspaceId};
use crate::common::name::Name;
use crate::tmux::pane_state::Pane;
use crate::tmux::panes::{SESSION_OPTION, TOKEN_OPTION};
use crate::tmux::{CommandChain, PaneId, SessionId, Tmux, WindowId};

/// A window's position and name in one session.
pub struct WindowInfo {
    pub window: WindowId,
    pub session: SessionId,
    pub index: u32,
    /// It is the current window of its session.
    pub is_active: bool,
    pub name: String,
}

/// The context of the pane in which a key binding was pressed.
pub struct PaneLocation {
    pub token: Option<LaunchId>,
    pub session_workspace: Option<WorkspaceId>,
    pub window: WindowId,
    pub pid: u32,
    pub directory: PathBuf,
}

impl Tmux {
    /// Returns the windows of all sessions.
    pub fn list_windows(&self) -> Result<Vec<WindowInfo>> {
        let marker = Nonce::generate_random();
        let row_format =
            format!("{marker}#{{window_id}}|#{{session_id}}|#{{window_index}}|#{{window_active}}|#{{window_name}}");
        let parse_window = |line: &str| {
            let mut fields = line.strip_prefix(marker.as_str())?.splitn(5, '|');
            let window = fields.next()?.parse().ok()?;
            let session = fields.next()?.parse().ok()?;
            let index = fields.next()?.parse().ok()?;
            Some(WindowInfo { window, session, index, is_active: fields.next()? == "1", name: fields.next()?.into() })
        };
        Ok(self
            .query_server(&CommandChain::from_command(["list-windows", "-a", "-F", &row_format]))?
            .unwrap_or_default()
            .lines()
            .filter_map(parse_window)
            .collect())
    }

    /// Returns the launch, workspace, window and directory of `pane`.
    pub fn locate_pane(&self, pane: &PaneId) -> Result<PaneLocation> {
        let row_format = format!(
            "#{{pane_id}}|#{{{TOKEN_OPTION}}}|#{{{SESSION_OPTION}}}|#{{window_id}}|#{{pane_pid}}|#{{?pane_current_path,#{{pane_current_path}},#{{session_path}}}}"
        );
        let output =
            self.run_chain(&CommandChain::from_command(["display-message", "-p", "-t", pane.as_str(), &row_format]))?;
        let parse = || {
            let mut fields = output.splitn(6, '|');
            // If the pane no longer exists, tmux describes another one.
            fields.next().filter(|id| *id == pane.as_str())?;
            let token = fields.next()?.parse().ok();
            let session_workspace = fields.next()?.parse().ok();
            let window = fields.next()?.parse().ok()?;
            let pid = fields.next()?.parse().unwrap_or(0);
            Some(PaneLocation { token, session_workspace, window, pid, directory: fields.next()?.into() })
        };
        parse().with_context(|| format!("pane {pane} no longer exists"))
    }

    /// Returns the value of a pane option for each pane that has it.
    pub fn list_pane_option_values(&self, option: &str) -> Result<Vec<(PaneId, String)>> {
        let marker = Nonce::generate_random();
        let listing = self
            .query_server(&CommandChain::from_command([
                "list-panes",
                "-a",
                "-F",
                &format!("{marker}#{{pane_id}}|#{{{option}}}"),
            ]))?
            .unwrap_or_default();
        let parse_entry = |line: &str| {
            let (pane, value) =
                line.strip_prefix(marker.as_str())?.split_once('|').filter(|(_, value)| !value.is_empty())?;
            Some((pane.parse().ok()?, value.into()))
        };
        Ok(listing.lines().filter_map(parse_entry).collect())
    }

    /// Makes `pane` the current pane of its session.
    pub fn select_pane(&self, pane: &Pane) -> Result<()> {
        let mut chain =
            CommandChain::from_command(["select-window", "-t", &format!("{}:{}", pane.session, pane.window)]);
        self.run_chain(chain.add_command(["select-pane", "-t", pane.id.as_str()])).map(drop)
    }

    /// Sets the name of `window`.
    pub fn rename_window(&self, window: &WindowId, name: &Name) -> Result<()> {
        self.run_chain(&CommandChain::from_command(["rename-window", "-t", window.as_str(), name.as_str()])).map(drop)
    }

    /// Moves the window of `pane` to the session `destination`.
    pub fn move_window(&self, pane: &Pane, destination: &SessionId) -> Result<()> {
        self.run_chain(&CommandChain::from_command([
            "move-window",
            "-d",
            "-s",
            &format!("{}:{}", pane.session, pane.window),
            "-t",
            &format!("{destination}:"),
        ]))
        .map(drop)
    }

    /// Moves the window of `pane` to a new session. `name` must be unused, and consist of letters, digits, `_` and `-`.
    pub fn move_window_to_new_session(&self, pane: &Pane, name: &str) -> Result<()> {
        let placeholder = Nonce::generate_random();
        let target = format!("={name}:");
        let mut chain =
            CommandChain::from_command(["new-session", "-d", "-s", name, "-n", placeholder.as_str(), "sleep", "60"]);
        chain.add_command(["set", "-t", &target, "destroy-unattached", "off"]);
        chain.add_command(["move-window", "-d", "-s", &format!("{}:{}", pane.session, pane.window), "-t", &target]);
        self.run_chain(chain.add_command(["kill-window", "-t", &format!("{target}={placeholder}")])).map(drop)
    }

    /// Returns all text of any pane, with wrapped lines joined.
    pub fn capture_full_history(&self, pane: &PaneId) -> Result<String> {
        let text =
            self.run_chain(&CommandChain::from_command(["capture-pane", "-pJ", "-S", "-", "-t", pane.as_str()]))?;
        Ok(text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect())
    }

    /// Copies `text` to a tmux buffer and, if `set-clipboard` allows it, to the clipboard of the client's terminal.
    pub fn copy_to_clipboard(&self, text: &str) -> Result<()> {
        self.build_command(&CommandChain::from_command(["load-buffer", "-w", "-"])).with_stdin(text).run_checked()
    }
}
