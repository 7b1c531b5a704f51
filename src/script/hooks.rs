//! Runs the scripts that have no tab, `on-done` and `archive`, and terminates script processes at teardown.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::time::Deadline;
use crate::config::amux::AMUX_SESSION_VARIABLE;
use crate::config::scripts::Script;
use crate::config::variable_names::{DONE_AGENT_VARIABLE, SCRIPT_MARKER_VARIABLE, SESSION_VARIABLE};
use crate::context::app::AppContext;
use crate::context::worker::WorkerCommand;
use crate::process::Environment;
use crate::process::terminate::{ProcessMarkers, TerminatedProcesses, terminate_process_trees};
use crate::script::execute::ScriptExecution;
use crate::script::layers::load_trusted_commands;
use crate::script::output::ScriptLog;
use crate::script::record::{SCRIPT_FAILED, ScriptRun, ScriptRunState};
use crate::workspace::Workspace;

define_error_codes! {
    /// The workspace has the maximum number of active on-done scripts.
    SCRIPT_RUN_LIMIT_REACHED: Refused,
}

const HOOK_SCRIPT_TIMEOUT: Duration = Duration::from_secs(120);
/// The watchdog starts on-done scripts, and must not block while a teardown holds the workspace's lock.
const WORKSPACE_LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_CONCURRENT_ON_DONE_RUNS: usize = 8;
const ERROR_TAIL_LINE_COUNT: usize = 5;

/// Starts the on-done script in a background worker, and returns whether the workspace has that script.
///
/// Fails if the script is not trusted, during teardown, or with [`SCRIPT_RUN_LIMIT_REACHED`]. A failure of the script
/// itself is recorded as the event `workspace.script-failed`.
pub fn spawn_on_done_script(app: &AppContext, workspace: &Workspace, agent: &Name, session: &str) -> Result<bool> {
    if load_trusted_commands(app, workspace, Script::OnDone)?.is_none() {
        return Ok(false);
    }
    let _workspace_lock = workspace.lock_live_with_deadline(app, Deadline::from_timeout(WORKSPACE_LOCK_TIMEOUT))?;
    if ScriptRun::list_active(app, &workspace.id, Script::OnDone)?.len() >= MAX_CONCURRENT_ON_DONE_RUNS {
        let message =
            format!("{MAX_CONCURRENT_ON_DONE_RUNS} on-done scripts are running in `{}` already", workspace.name);
        return Err(Diagnostic::new(SCRIPT_RUN_LIMIT_REACHED, message).into());
    }
    let run = ScriptRun::record_start(app, &workspace.id, Script::OnDone)?;
    let worker = WorkerCommand::RunOnDoneScript { run: &run.id, agent, session }.build_command()?;
    run.record_spawn_result(app, worker.with_working_directory(&workspace.path).spawn_detached_with_pid())?;
    Ok(true)
}

/// Executes `run` in the worker that [`spawn_on_done_script`] starts.
pub fn run_on_done_script(app: &AppContext, run: &ScriptRun, agent: &Name, session: &str) -> Result<()> {
    let workspace = Workspace::load_from_any_project(app, &run.workspace)?;
    let mut extra_environment = Environment::new();
    extra_environment.insert(DONE_AGENT_VARIABLE.into(), agent.as_str().into());
    extra_environment.insert(SESSION_VARIABLE.into(), session.into());
    if workspace.uses_amux_names() {
        extra_environment.insert(AMUX_SESSION_VARIABLE.into(), session.into());
    }
    ScriptExecution { extra_environment, timeout: HOOK_SCRIPT_TIMEOUT, ..ScriptExecution::new(&workspace, run) }
        .execute_and_record(app, &mut |_| {})?;
    Ok(())
}

/// Runs the archive script, and returns whether there was one to run.
///
/// Fails if the script fails or is not trusted. Teardown reports that error as a warning and continues.
pub fn run_archive_script(app: &AppContext, workspace: &Workspace) -> Result<bool> {
    if !workspace.path.is_dir() || load_trusted_commands(app, workspace, Script::Archive)?.is_none() {
        return Ok(false);
    }
    let run = ScriptRun::record_start(app, &workspace.id, Script::Archive)?;
    let run = ScriptExecution { timeout: HOOK_SCRIPT_TIMEOUT, ..ScriptExecution::new(workspace, &run) }
        .execute_and_record(app, &mut |_| {})?;
    if run.state == ScriptRunState::Succeeded {
        return Ok(true);
    }
    let output_tail = ScriptLog::from_run(app, &run).read_tail(ERROR_TAIL_LINE_COUNT);
    let message = format!("the archive script of `{}` {}\n{output_tail}", workspace.name, run.describe_state());
    Err(Diagnostic::new(SCRIPT_FAILED, message.trim_end()).into())
}

/// Terminates the scripts that have no tab, and every process that a script or `workspace exec` left running in the
/// workspace's directory.
pub fn terminate_script_processes(app: &AppContext, workspace: &Workspace) -> Result<TerminatedProcesses> {
    let mut root_pids = BTreeSet::new();
    for run in ScriptRun::list_unfinished(app, &workspace.id)? {
        if run.state.is_active() && run.script == Script::OnDone {
            root_pids.insert(run.process.pid);
        }
        run.set_state(app, ScriptRunState::Stopped, None)?;
    }
    let marker = format!("{SCRIPT_MARKER_VARIABLE}={}", workspace.id);
    let markers = ProcessMarkers { environment_entries: &[marker.into()], directory: &workspace.path };
    terminate_process_trees(root_pids, Some(markers))
}
