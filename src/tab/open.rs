//! Opens a tab in two steps: create a pane whose launcher blocks, then record the tab and unblock the launcher.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::id::{LaunchId, WorkspaceId};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::LAUNCH_VARIABLE;
use crate::context::environment::{PRIVATE_NAMES_VARIABLE, get_isolated_environment};
use crate::context::watchdog_process::ensure_watchdog_running;
use crate::process::Environment;
use crate::process::requirement::PROGRAM_NOT_FOUND;
use crate::process::table::ProcessIdentity;
use crate::tab::launch::{LaunchSpec, LockedLaunchFile, extend_path};
use crate::tab::{SessionSpec, Tab, TabKind, pane_options};
use crate::tmux::windows::{SessionOptions, WindowOptions};

/// The default name of a tab that runs the user's shell.
pub const SHELL_TAB_NAME: &str = "shell";

/// Describes a tab to open.
pub struct TabSpec<'a> {
    pub token: LaunchId,
    pub kind: TabKind,
    pub name: &'a Name,
    /// The program and its arguments. Empty selects the user's shell.
    pub argv: Vec<OsString>,
    /// Overrides the inherited environment, and is overridden by the workspace's variables.
    pub env: Environment,
    /// The variables to remove from the inherited environment.
    pub unset_variables: &'a [String],
}

/// A pane whose launcher is blocked on the launch file.
///
/// The launcher starts the program only if the tab has a record, so a killed command leaves no unrecorded program.
#[must_use]
pub struct PendingTab {
    tab: Tab,
    argv: Vec<OsString>,
    launch_file: LockedLaunchFile,
}

impl Tab {
    /// Opens a background tab that runs the user's shell.
    pub fn open_shell(app: &AppContext, session: &SessionSpec) -> Result<Self> {
        Self::open_command(app, session, TabKind::Shell, &Name::from_text_lossy(SHELL_TAB_NAME), Vec::new())
    }

    /// Opens a background tab that runs `argv`, with no variables of its own.
    pub fn open_command(
        app: &AppContext,
        session: &SessionSpec,
        kind: TabKind,
        name: &Name,
        argv: Vec<OsString>,
    ) -> Result<Self> {
        let token = LaunchId::generate_random();
        let spec = TabSpec { token, kind, name, argv, env: Environment::new(), unset_variables: &[] };
        Self::open_and_record(app, session, spec)
    }

    /// Opens a background tab and starts its program.
    pub fn open_and_record(app: &AppContext, session: &SessionSpec, spec: TabSpec) -> Result<Self> {
        Self::open_pane(app, session, spec)?.record_tab(app, || Ok(()))
    }

    /// Creates the pane of a background tab. Its program starts after [`PendingTab::record_tab`].
    pub fn open_pane(app: &AppContext, session: &SessionSpec, spec: TabSpec) -> Result<PendingTab> {
        let TabSpec { token, kind, name, mut argv, env, unset_variables } = spec;
        let tmux = app.get_tmux()?;

        let mut environment = build_environment(app, session, env, unset_variables);
        if kind.is_supervised() {
            environment.insert(LAUNCH_VARIABLE.into(), token.as_str().into());
        }
        if let Some(program) = argv.first_mut().filter(|_| kind == TabKind::Agent) {
            resolve_filtered_program(program, &environment, &session.directory);
        }
        let launch = LaunchSpec { directory: session.directory.clone(), argv: argv.clone(), environment };
        let (launch_file, launcher_argv) = launch.write_launch_file(&app.directories, &token)?;

        let session_options = SessionOptions {
            name: &session.format_session_name(),
            workspace: &session.workspace,
            directory: &session.directory,
            variables: &session.variables,
        };
        let store_id = pane_options::compute_store_id(app);
        let kind_text = kind.to_string();
        let window_options = WindowOptions {
            name,
            token: &token,
            command: &launcher_argv,
            remains_on_exit: kind.is_supervised(),
            pane_options: &[
                (pane_options::STORE_OPTION, store_id.as_str()),
                (pane_options::KIND_OPTION, kind_text.as_str()),
                (pane_options::NAME_OPTION, name.as_str()),
                (pane_options::WORKSPACE_OPTION, session.workspace_name.as_str()),
                (pane_options::PROJECT_OPTION, session.project_name.as_str()),
            ],
        };
        let session_may_exist = has_tab_records(app, &session.workspace)?;
        let opened_pane = tmux.open_window(&session_options, &window_options, session_may_exist)?;
        log::info!("opened {kind} tab {name} of {} in pane {}", session.workspace_name, opened_pane.pane);

        let tab = Self {
            token,
            workspace: session.workspace.clone(),
            kind,
            name: name.clone(),
            socket: tmux.get_socket().to_owned(),
            pane: opened_pane.pane,
            pid: opened_pane.pid,
            started_at: Time::now(),
            start_identity: ProcessIdentity::from_pid(opened_pane.pid).start_identity,
        };
        Ok(PendingTab { tab, argv, launch_file: launch_file.disable_cleanup() })
    }
}

impl PendingTab {
    /// Records the tab and unblocks its launcher. `write_related_records` runs in the same transaction.
    pub fn record_tab(self, app: &AppContext, write_related_records: impl FnOnce() -> Result<()>) -> Result<Tab> {
        app.state_db.run_transaction(|| {
            self.tab.insert_record(app, &self.argv)?;
            write_related_records()
        })?;
        drop(self.launch_file);
        if self.tab.kind == TabKind::Agent {
            ensure_watchdog_running(app);
        }
        Ok(self.tab)
    }
}

/// Fails unless a tab that starts in `directory` would find `program` with the `PATH` that it inherits.
pub fn require_program(program: &Path, directory: &Path) -> Result<()> {
    match which::which_in(program, get_isolated_environment(directory).get(OsStr::new("PATH")), directory) {
        Ok(_) => Ok(()),
        Err(_) => Err(build_program_not_found_error(program)),
    }
}

/// Replaces `program` by its path if only the caller's `PATH` has it, as for an assistant in the primary checkout's
/// `node_modules`.
fn resolve_filtered_program(program: &mut OsString, environment: &Environment, directory: &Path) {
    if which::which_in(&program, environment.get(OsStr::new("PATH")), directory).is_err()
        && !program.as_encoded_bytes().contains(&b'/')
        && let Ok(path) = which::which(&program)
    {
        *program = path.into();
    }
}

/// Builds the error for a command whose `program` does not exist.
pub fn build_program_not_found_error(program: &Path) -> Error {
    Diagnostic::new(PROGRAM_NOT_FOUND, format!("the program `{}` was not found", program.display()))
        .with_hint("for shell syntax, run it through `sh -c`")
        .into()
}

/// Merges the inherited variables, `tab_variables`, the secrets and the session's variables. Later ones take precedence.
fn build_environment(
    app: &AppContext,
    session: &SessionSpec,
    tab_variables: Environment,
    unset_variables: &[String],
) -> Environment {
    let mut environment = get_isolated_environment(&session.directory);
    environment.retain(|name, _| !unset_variables.iter().any(|unset_name| name == unset_name.as_str()));
    extend_path(&mut environment, app.list_tool_directories());
    environment.extend(tab_variables);
    if !session.secrets.is_empty() {
        environment.extend(session.secrets.clone());
        let secret_names: Vec<_> = session.secrets.keys().map(|name| name.to_string_lossy()).collect();
        environment.insert(PRIVATE_NAMES_VARIABLE.into(), secret_names.join(" ").into());
    }
    environment.extend(session.variables.iter().map(|(name, value)| (name.into(), value.clone())));
    environment
}

fn has_tab_records(app: &AppContext, workspace: &WorkspaceId) -> Result<bool> {
    let row = app.state_db.query_optional_row("SELECT 1 FROM tabs WHERE workspace = ?", [workspace], |_| Ok(()))?;
    Ok(row.is_some())
}
