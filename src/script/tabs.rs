//! Starts and stops the scripts that run in a tab, `setup` and `run`.
//!
//! The tab's program is an inspan worker, which executes the script and records its output.

use crate::common::error::{Context, Result};
use crate::common::name::Name;
use crate::config::scripts::{RunMode, Script};
use crate::context::app::AppContext;
use crate::context::worker::WorkerCommand;
use crate::process::Environment;
use crate::process::stream::ProcessGroup;
use crate::script::execute::ScriptExecution;
use crate::script::layers::ScriptLayers;
use crate::script::record::{ScriptRun, ScriptRunState};
use crate::script::slot::acquire_script_slot;
use crate::tab::close::{CloseScope, close_tabs};
use crate::tab::open::TabSpec;
use crate::tab::{SessionSpec, Tab, TabKind};
use crate::workspace::Workspace;

/// Starts `script` in a new tab and closes its earlier tabs, except active ones in the concurrent run mode.
///
/// If a setup is active already, that run is returned instead.
pub fn start_script(app: &AppContext, workspace: &Workspace, script: Script) -> Result<ScriptRun> {
    let _workspace_lock = workspace.lock_live(app)?;
    let layers = ScriptLayers::load_for_workspace(app, workspace)?;
    layers.require_trusted_commands(script, workspace.require_directory()?)?;
    let mut active_runs = ScriptRun::list_active(app, &workspace.id, script)?;
    if script == Script::Setup
        && let Some(run) = active_runs.pop()
    {
        return Ok(run);
    }
    let is_concurrent = script == Script::Run && layers.get_run_mode() == RunMode::Concurrent;
    for tab in list_script_tabs(app, workspace, script)? {
        let should_keep = is_concurrent && active_runs.iter().any(|run| run.id.to_launch_id() == tab.token);
        if !should_keep {
            stop_script_tab(app, workspace, &tab)?;
        }
    }
    let run = ScriptRun::record_start(app, &workspace.id, script)?;
    open_script_tab(app, workspace, &run)?;
    Ok(run)
}

/// Closes every tab of `script`, and returns the number of runs that were active.
pub fn stop_script(app: &AppContext, workspace: &Workspace, script: Script) -> Result<usize> {
    let _workspace_lock = workspace.lock_live(app)?;
    let active_run_count = ScriptRun::list_active(app, &workspace.id, script)?.len();
    for tab in list_script_tabs(app, workspace, script)? {
        stop_script_tab(app, workspace, &tab)?;
    }
    Ok(active_run_count)
}

/// Closes a script's `tab`, and starts that script again.
pub fn restart_script(app: &AppContext, tab: &Tab) -> Result<ScriptRun> {
    let workspace = Workspace::load_from_any_project(app, &tab.workspace)?;
    let script = get_tab_script(tab).with_context(|| format!("tab `{}` runs no script", tab.name))?;
    ScriptLayers::load_for_workspace(app, &workspace)?.require_trusted_commands(script, &workspace.path)?;
    let workspace_lock = workspace.lock_live(app)?;
    stop_script_tab(app, &workspace, tab)?;
    drop(workspace_lock);
    start_script(app, &workspace, script)
}

/// Returns the script that `tab` runs, from the tab's name: `setup`, `run`, `run-2` and so on.
pub fn get_tab_script(tab: &Tab) -> Option<Script> {
    if tab.kind != TabKind::Script {
        return None;
    }
    tab.name.as_str().split('-').next()?.parse().ok()
}

fn list_script_tabs(app: &AppContext, workspace: &Workspace, script: Script) -> Result<Vec<Tab>> {
    let mut tabs = Tab::list_in_workspace(app, &workspace.id)?;
    tabs.retain(|tab| get_tab_script(tab) == Some(script));
    Ok(tabs)
}

fn stop_script_tab(app: &AppContext, workspace: &Workspace, tab: &Tab) -> Result<()> {
    if let Some(run) = ScriptRun::find_by_launch(app, &tab.token)?
        && run.state.is_active()
    {
        run.set_state(app, ScriptRunState::Stopped, None)?;
    }
    let session = workspace.get_session_spec(app)?;
    close_tabs(app, &session, CloseScope::Tab(tab), Some(&session))?.close_pane(app, None)
}

/// Opens the tab for a recorded `run`, and transfers the run to it. The caller holds the workspace's lock.
pub fn open_script_tab(app: &AppContext, workspace: &Workspace, run: &ScriptRun) -> Result<()> {
    run.record_spawn_result(app, open_worker_tab(app, workspace, run).map(|tab| tab.pid))
}

fn open_worker_tab(app: &AppContext, workspace: &Workspace, run: &ScriptRun) -> Result<Tab> {
    let tabs = Tab::list_in_workspace(app, &workspace.id)?;
    let name = Name::from_text_lossy(&run.script.to_string())
        .iter_numbered_variants()
        .find(|name| tabs.iter().all(|tab| tab.name != *name))
        .with_context(|| format!("no tab name is available for the {} script", run.script))?;
    let spec = TabSpec {
        token: run.id.to_launch_id(),
        kind: TabKind::Script,
        name: &name,
        argv: WorkerCommand::RunScriptInTab { run: &run.id }.build_argv()?,
        env: Environment::new(),
        unset_variables: &[],
    };
    // The user's variables apply only to the script. One such as HOME would change which state the worker opens.
    let session = SessionSpec { secrets: Environment::new(), ..workspace.prepare_session_spec(app)? };
    Tab::open_and_record(app, &session, spec)
}

/// Executes `run` in the worker that [`open_script_tab`] starts, and returns the finished run.
pub fn run_tab_script(app: &AppContext, run: &ScriptRun, on_output: &mut dyn FnMut(&[u8])) -> Result<ScriptRun> {
    run.transfer_to_process(app, std::process::id())?;
    let workspace = Workspace::load_from_any_project(app, &run.workspace)?;
    let execution = ScriptExecution { process_group: ProcessGroup::Inherited, ..ScriptExecution::new(&workspace, run) };
    if run.script != Script::Setup {
        return execution.execute_and_record(app, on_output);
    }
    let Some(_slot) = acquire_script_slot(app, run, on_output)? else {
        return ScriptRun::load_by_id(app, &run.id);
    };
    execution.execute_and_record(app, on_output)
}
