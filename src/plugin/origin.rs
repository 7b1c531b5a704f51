//! The pane in which a key was pressed, and the inspan commands that run in that pane's directory and environment.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::ensure;

use crate::common::error::{Context, Result};
use crate::context::app::AppContext;
use crate::context::environment::strip_identity_variables;
use crate::git::Git;
use crate::plugin::action::PluginAction;
use crate::process;
use crate::process::{Command, Environment, table};
use crate::project::Project;
use crate::tab::{Tab, find_workspace_directory};
use crate::tmux::{PaneId, Tmux, WindowId};
use crate::workspace::Workspace;

/// The arguments that a key binding passes to inspan.
pub struct KeyPress {
    pub action: PluginAction,
    pub pane: PaneId,
    /// The name of the tmux client.
    pub client: String,
}

/// The pane and the client of a [`KeyPress`].
pub(super) struct Origin {
    pub tmux: Tmux,
    /// The workspace's directory, or the pane's if the pane belongs to no workspace.
    pub directory: PathBuf,
    client: String,
    pane: PaneId,
    window: WindowId,
    /// inspan launched the pane.
    is_managed: bool,
    environment: Environment,
}

impl Origin {
    /// Looks up the pane of `key_press` in the enclosing tmux server.
    pub fn from_key_press(app: &AppContext, key_press: &KeyPress) -> Result<Self> {
        let tmux = find_plugin_server()?.context("this command runs only inside tmux")?;
        let location = tmux.locate_pane(&key_press.pane)?;
        let tab = match &location.token {
            Some(token) => Tab::find_by_token(app, token)?,
            None => None,
        };
        let workspace_directory = match tab.as_ref().map(|tab| &tab.workspace).or(location.session_workspace.as_ref()) {
            Some(workspace) => find_workspace_directory(app, workspace)?,
            None => None,
        };
        // A key binding inherits the server's environment. A pane that inspan launched has the user's, with API keys.
        let mut environment: Environment = std::env::vars_os().collect();
        if tab.is_some() {
            environment.extend(strip_identity_variables(table::read_process_environment(location.pid)));
        }
        environment.remove(OsStr::new("TMUX_PANE"));
        Ok(Self {
            tmux,
            directory: workspace_directory.unwrap_or(location.directory),
            client: key_press.client.clone(),
            pane: key_press.pane.clone(),
            window: location.window,
            is_managed: tab.is_some(),
            environment,
        })
    }

    /// Returns the tmux id that selects this tab in an `inspan tab` command.
    pub fn get_tab_selector(&self) -> &str {
        if self.is_managed { self.pane.as_str() } else { self.window.as_str() }
    }

    /// Returns the workspace that contains the directory, and its checkout.
    pub fn open_checkout(&self, app: &AppContext) -> Result<(Workspace, Git)> {
        let project =
            Project::discover_from_directory(app, &self.directory)?.context("this pane is not in a git repository")?;
        let workspace = Workspace::resolve_selector(app, &project, ".", &self.directory)?;
        let checkout = workspace.open_checkout(&project.open_git(app)?)?;
        Ok((workspace, checkout))
    }

    /// Builds an inspan command with `arguments`.
    pub fn build_command(&self, arguments: &[&str]) -> Result<Command> {
        let command = Command::with_environment(process::get_current_executable()?, self.environment.clone());
        Ok(self.complete_command(command, arguments))
    }

    /// Builds an inspan command with `arguments`, whose stderr is redirected to its stdout.
    pub fn build_command_with_merged_output(&self, arguments: &[&str]) -> Result<Command> {
        let command = Command::with_environment("/bin/sh", self.environment.clone())
            .with_args(["-c", r#"exec "$0" "$@" 2>&1"#])
            .with_arg(process::get_current_executable()?);
        Ok(self.complete_command(command, arguments))
    }

    /// Runs an inspan command with `arguments` on the popup's terminal. Returns whether it succeeded.
    pub fn run_command(&self, arguments: &[&str]) -> Result<bool> {
        Ok(self.build_command(arguments)?.run_interactively()?.success())
    }

    fn complete_command(&self, command: Command, arguments: &[&str]) -> Command {
        // Hints repeat `-C`, which makes them too wide for a popup. It is used only for a missing directory, which
        // the command then reports.
        let command = if self.directory.is_dir() {
            command.with_working_directory(&self.directory).with_env_variable("PWD", &self.directory)
        } else {
            command.with_arg("-C").with_arg(&self.directory)
        };
        command.with_args(arguments).with_label("inspan")
    }

    /// Switches the client to `target`, a pane or session id on `target_server`.
    pub fn switch_client(&self, target_server: &Tmux, target: &str) -> Result<()> {
        let socket = target_server.get_socket();
        ensure!(socket == self.tmux.get_socket(), "{target} is on another tmux server, {}", socket.display());
        self.tmux.switch_client(&self.client, target)
    }
}

/// Returns the tmux server that started this process.
///
/// It reads neither the settings nor a database, so that an error in those can still be displayed.
pub(super) fn find_plugin_server() -> Result<Option<Tmux>> {
    Ok(Tmux::find_enclosing_server(which::which("tmux")?))
}
