//! Starts, stops and waits for a workspace's run, setup and check scripts.

use serde::{Deserialize, Serialize};

use crate::check::{CheckCommand, CheckRequest, run_check};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::config::scripts::Script;
use crate::process::interrupt::install_interrupt_guard;
use crate::project::ports::find_port_range;
use crate::script::output::{follow_script_output, strip_terminal_escapes};
use crate::script::record::ScriptRun;
use crate::script::{setup, tabs};
use crate::service::context::RequestContext;
use crate::service::script::definitions::report_unknown_repository_keys;
use crate::workspace::Workspace;

/// The request of [`start_run_script`] and [`start_setup_script`].
#[derive(Serialize, Deserialize)]
pub struct StartScriptRequest {
    /// `None` selects the current workspace.
    pub workspace: Option<String>,
    /// Whether to wait until the script ends, and to fail unless it succeeds.
    pub should_wait: bool,
}

/// A run of a script, and the name of its workspace.
#[derive(Serialize)]
pub struct ScriptRunResponse {
    pub workspace: Name,
    pub run: ScriptRun,
}

/// The progress of a script that a request has started.
pub enum ScriptProgress<'a> {
    /// The run script has started with this value of `INSPAN_PORT`.
    PortAssigned(u16),
    /// New output, without terminal escape sequences.
    Output(&'a str),
}

/// Starts a workspace's run script in a tab.
pub fn start_run_script(
    context: &RequestContext,
    request: StartScriptRequest,
    on_progress: &mut dyn FnMut(ScriptProgress),
) -> Result<ScriptRunResponse> {
    let app = context.get_app()?;
    let workspace = context.resolve_workspace(request.workspace.as_deref())?;
    let mut run = tabs::start_script(app, &workspace, Script::Run)?;
    if let Some(range) = find_port_range(app, &workspace.id)? {
        on_progress(ScriptProgress::PortAssigned(range.start));
    }
    if request.should_wait {
        run = wait_for_script(context, &workspace, &run, on_progress)?;
    }
    Ok(ScriptRunResponse { workspace: workspace.name, run })
}

/// Starts a workspace's setup script in a tab, unless it is active already.
pub fn start_setup_script(
    context: &RequestContext,
    request: StartScriptRequest,
    on_progress: &mut dyn FnMut(ScriptProgress),
) -> Result<ScriptRunResponse> {
    let workspace = context.resolve_live_workspace(request.workspace.as_deref())?;
    report_unknown_repository_keys(context, &workspace.project);
    let mut run = tabs::start_script(context.get_app()?, &workspace, Script::Setup)?;
    if request.should_wait {
        run = wait_for_script(context, &workspace, &run, on_progress)?;
    }
    Ok(ScriptRunResponse { workspace: workspace.name, run })
}

/// Reports the output of `run` until it ends, and returns the finished run. Fails unless the run succeeded.
pub fn wait_for_script(
    context: &RequestContext,
    workspace: &Workspace,
    run: &ScriptRun,
    on_progress: &mut dyn FnMut(ScriptProgress),
) -> Result<ScriptRun> {
    let finished_run = follow_script_output(context.get_app()?, run, &mut |text| {
        on_progress(ScriptProgress::Output(text));
        Ok(())
    })?;
    finished_run.require_success(&workspace.name)?;
    Ok(finished_run)
}

/// Runs a workspace's check script in this process, and returns the finished run even if the check failed.
pub fn run_check_script(
    context: &RequestContext,
    workspace_name: Option<&str>,
    on_progress: &mut dyn FnMut(ScriptProgress),
) -> Result<ScriptRunResponse> {
    let workspace = context.resolve_workspace(workspace_name)?;
    // With the guard, Ctrl-C also terminates the script.
    let _interrupt_guard = install_interrupt_guard()?;
    workspace.require_directory()?;
    let request = CheckRequest::new(&workspace, CheckCommand::Script);
    let outcome = run_check(context.get_app()?, request, &mut |bytes| {
        on_progress(ScriptProgress::Output(&strip_terminal_escapes(bytes)));
    })?;
    let report = outcome.require_report(&workspace)?;
    Ok(ScriptRunResponse { workspace: workspace.name, run: report.run })
}

/// The response of [`stop_run_script`].
#[derive(Serialize)]
pub struct StopRunScriptResponse {
    #[serde(rename = "name")]
    pub workspace: Name,
    #[serde(rename = "stopped")]
    pub stopped_run_count: usize,
}

/// Stops every run of a workspace's run script.
pub fn stop_run_script(context: &RequestContext, workspace_name: Option<&str>) -> Result<StopRunScriptResponse> {
    let workspace = context.resolve_workspace(workspace_name)?;
    let stopped_run_count = tabs::stop_script(context.get_app()?, &workspace, Script::Run)?;
    Ok(StopRunScriptResponse { workspace: workspace.name, stopped_run_count })
}

/// The response of [`skip_setup`], with the `script` and `state` keys of a serialized run.
#[derive(Serialize)]
pub struct SkipSetupResponse {
    #[serde(skip)]
    pub workspace: Name,
    script: Script,
    state: &'static str,
}

/// Releases the prompts that wait for a workspace's setup, without running anything.
pub fn skip_setup(context: &RequestContext, workspace_name: Option<&str>) -> Result<SkipSetupResponse> {
    let workspace = context.resolve_live_workspace(workspace_name)?;
    setup::release_blocked_prompts(context.get_app()?, &workspace.id)?;
    Ok(SkipSetupResponse { workspace: workspace.name, script: Script::Setup, state: "skipped" })
}
