//! Opens windows and closes panes. Options are set only on the sessions and panes that inspan creates.

use std::ffi::OsString;
use std::path::Path;

use crate::common::error::{Context, Result};
use crate::common::id::{LaunchId, WorkspaceId};
use crate::common::name::Name;
use crate::process::set_descriptors_close_on_exec;
use crate::tmux::pane_state::Pane;
use crate::tmux::panes::{SESSION_OPTION, TOKEN_OPTION};
use crate::tmux::{CommandChain, PaneId, SessionId, Tmux, escape_format};

/// The size of a window until a client shows it. At tmux's 80x24, agents truncate their dialogs.
const DETACHED_WINDOW_SIZE: (&str, &str) = ("160", "48");

/// The timeout of a command that may start the server, which first runs the user's config and plugins.
const SERVER_START_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

/// The session in which a window opens, and how to create it.
pub struct SessionOptions<'a> {
    /// Letters, digits, `_` and `-` only. tmux would replace other characters.
    pub name: &'a str,
    pub workspace: &'a WorkspaceId,
    /// The working directory of windows that the user opens in the session.
    pub directory: &'a Path,
    /// The session's variables. Every client of the server can read them.
    pub variables: &'a [(String, OsString)],
}

/// A window to open.
pub struct WindowOptions<'a> {
    pub name: &'a Name,
    pub token: &'a LaunchId,
    /// Two or more words, so that tmux runs them without a shell.
    pub command: &'a [OsString],
    /// Keeps the pane, with its output and exit status, when the command ends.
    pub remains_on_exit: bool,
    pub pane_options: &'a [(&'a str, &'a str)],
}

/// The pane of a new window, and the id of its process.
pub struct OpenedPane {
    pub pane: PaneId,
    pub pid: u32,
}

impl Tmux {
    /// Opens a window in the background in the workspace's session, and creates that session if necessary.
    pub fn open_window(
        &self,
        session: &SessionOptions,
        window: &WindowOptions,
        may_session_exist: bool,
    ) -> Result<OpenedPane> {
        set_descriptors_close_on_exec(); // this may start the server
        let mut remaining_attempts = 3;
        loop {
            let panes = if may_session_exist || remaining_attempts < 3 { self.list_panes()? } else { Vec::new() };
            let existing = panes.iter().find(|pane| pane.session_workspace.as_ref() == Some(session.workspace));
            let chain = build_open_window_chain(session, existing.map(|pane| &pane.session), window);
            let output = self.build_command(&chain).with_timeout(SERVER_START_TIMEOUT).capture_output()?;
            // Another process may have created or closed the session, or the server, since the listing.
            let race_messages = ["duplicate session", "can't find session", "server exited", "no server running"];
            remaining_attempts -= 1;
            if output.stdout.is_empty()
                && remaining_attempts > 0
                && race_messages.iter().any(|message| output.stderr.contains(message))
            {
                continue;
            }
            let stderr = output.stderr.clone();
            let text = super::check_output(output)?.get_stdout_text();
            let reported_ids = text.lines().find_map(|line| line.strip_prefix(window.token.as_str())?.split_once('|'));
            let (pane, pid) = reported_ids.with_context(|| {
                format!("tmux could not start a server on {}. {}", self.get_socket().display(), stderr.trim())
            })?;
            return Ok(OpenedPane { pane: pane.parse()?, pid: pid.parse()? });
        }
    }

    /// Closes those of `panes` that still run the same process as when they were listed.
    pub fn close_panes(&self, panes: &[&Pane]) -> Result<()> {
        for batch in panes.chunks(100) {
            let mut chain = CommandChain::default();
            for Pane { id, pid, token, .. } in batch {
                // A dead pane has no process id from tmux 3.6 on, so inspan's panes are matched by token.
                let condition = match token {
                    Some(token) => format!("#{{==:#{{{TOKEN_OPTION}}},{token}}}"),
                    None => format!("#{{||:#{{pane_dead}},#{{==:#{{pane_pid}},{pid}}}}}"),
                };
                chain.add_command(["if", "-F", "-t", id.as_str(), &condition, &format!("kill-pane -t {id}")]);
            }
            self.query_server(&chain)?;
        }
        Ok(())
    }
}

/// Builds a single chain, so that the pane has its token and options even if its command exits at once.
fn build_open_window_chain(
    session: &SessionOptions,
    existing: Option<&SessionId>,
    window: &WindowOptions,
) -> CommandChain {
    let session_target = existing.map_or_else(|| format!("={}:", session.name), |id| format!("{id}:"));
    let directory = escape_format(&session.directory.to_string_lossy());
    let report_format = format!("{}#{{pane_id}}|#{{pane_pid}}", window.token);
    let open_command = match existing {
        Some(_) => vec!["new-window", "-t", &session_target],
        None => vec!["new-session", "-s", session.name, "-x", DETACHED_WINDOW_SIZE.0, "-y", DETACHED_WINDOW_SIZE.1],
    };
    // The pane id is not known within the chain, so the window is first named for its token.
    let window_options = ["-d", "-c", &directory, "-n", window.token.as_str(), "-P", "-F", &report_format, "--"];
    let mut chain = CommandChain::from_command(
        open_command.into_iter().chain(window_options).map(OsString::from).chain(window.command.iter().cloned()),
    );
    if existing.is_none() {
        chain.add_command(["set", "-t", &session_target, "destroy-unattached", "off"]);
        chain.add_command(["set", "-t", &session_target, SESSION_OPTION, session.workspace.as_str()]);
        // tmux's default would truncate the session's name.
        let widen_command = format!("set -t {session_target} status-left-length 40");
        chain.add_command(["if", "-F", "-t", &session_target, "#{==:#{status-left-length},10}", &widen_command]);
        // tmux 3.2 ignores the size for a session's first window. Resizing sets `window-size`, so that is unset again.
        let (columns, rows) = DETACHED_WINDOW_SIZE;
        let resize =
            format!("resizew -t {session_target} -x {columns} -y {rows}; set -wu -t {session_target} window-size");
        chain.add_command(["if", "-F", "-t", &session_target, "#{m:3.2*,#{version}}", &resize]);
        for (name, value) in session.variables {
            chain.add_command(["setenv", "-t", &session_target, name].map(OsString::from).iter().chain([value]));
        }
    }
    let target = format!("{session_target}={}", window.token);
    let remain_on_exit = if window.remains_on_exit { "on" } else { "off" };
    // Agents report their state in the title. -q, because that option is new in tmux 3.5.
    let fixed_options =
        [(TOKEN_OPTION, window.token.as_str()), ("remain-on-exit", remain_on_exit), ("allow-set-title", "on")];
    for (option, value) in fixed_options.iter().chain(window.pane_options) {
        chain.add_command(["set", "-pq", "-t", &target, option, value]);
    }
    chain.add_command(["rename-window", "-t", &target, window.name.as_str()]);
    chain
}
