//! Reads and follows the output of a workspace's scripts. Reading a failed run's log acknowledges the failure.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::name::Name;
use crate::config::scripts::Script;
use crate::script::output::{ScriptLog, follow_script_output};
use crate::script::record::ScriptRun;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

define_error_codes! {
    /// The selected script has not run in the workspace.
    SCRIPT_RUN_NOT_FOUND: Failed,
}

/// Selects the workspace and the scripts whose logs are read.
#[derive(Serialize, Deserialize)]
pub enum LogSelector {
    /// `None` selects the current workspace, and all scripts.
    Explicit { workspace: Option<String>, script: Option<Script> },
    /// The workspace with this name if there is one, and otherwise this script in the current workspace.
    WorkspaceOrScript(String),
}

/// The request of [`read_script_logs`].
#[derive(Serialize, Deserialize)]
pub struct ReadScriptLogsRequest {
    pub selector: LogSelector,
    /// Whether to include all retained runs, instead of only the latest run of each script.
    pub include_earlier_runs: bool,
    /// Whether it is an error if no run is selected.
    pub is_run_required: bool,
}

/// A run and its stored output.
#[derive(Serialize)]
pub struct ScriptLogEntry {
    #[serde(flatten)]
    pub run: ScriptRun,
    pub output: String,
}

/// Returns the selected runs with their output, in the order in which they started.
pub fn read_script_logs(context: &RequestContext, request: ReadScriptLogsRequest) -> Result<Vec<ScriptLogEntry>> {
    let app = context.get_app()?;
    let (workspace, script) = resolve_log_selector(context, request.selector)?;
    let runs = load_and_acknowledge_runs(context, &workspace, script, request.include_earlier_runs)?;
    if runs.is_empty() && request.is_run_required {
        return Err(build_no_run_error(&workspace.name, script));
    }
    Ok(runs.into_iter().map(|run| ScriptLogEntry { output: ScriptLog::from_run(app, &run).read_text(), run }).collect())
}

/// Passes the output of the selected run that started last to `on_output` until it ends. Returns the finished run.
pub fn follow_script_log(
    context: &RequestContext,
    selector: LogSelector,
    on_output: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<ScriptRun> {
    let (workspace, script) = resolve_log_selector(context, selector)?;
    let runs = load_and_acknowledge_runs(context, &workspace, script, false)?;
    let latest_run = runs.last().ok_or_else(|| build_no_run_error(&workspace.name, script))?;
    follow_script_output(context.get_app()?, latest_run, on_output)
}

fn resolve_log_selector(context: &RequestContext, selector: LogSelector) -> Result<(Workspace, Option<Script>)> {
    match selector {
        LogSelector::Explicit { workspace, script } => Ok((context.resolve_workspace(workspace.as_deref())?, script)),
        LogSelector::WorkspaceOrScript(name) => match (context.resolve_workspace(Some(&name)), name.parse()) {
            (Err(_), Ok(script)) => Ok((context.resolve_workspace(None)?, Some(script))),
            (workspace, _) => Ok((workspace?, None)),
        },
    }
}

fn load_and_acknowledge_runs(
    context: &RequestContext,
    workspace: &Workspace,
    selected_script: Option<Script>,
    include_earlier_runs: bool,
) -> Result<Vec<ScriptRun>> {
    let app = context.get_app()?;
    let mut runs = Vec::new();
    for script in Script::ALL.into_iter().filter(|&script| selected_script.is_none_or(|selected| selected == script)) {
        if include_earlier_runs {
            runs.extend(ScriptRun::list_for_script(app, &workspace.id, script)?);
        } else if let Some(run) = ScriptRun::find_latest(app, &workspace.id, script)? {
            runs.push(run);
        }
    }
    runs.sort_by_key(|run| run.started_at);
    for run in &runs {
        run.mark_read(app)?;
    }
    Ok(runs)
}

fn build_no_run_error(workspace_name: &Name, script: Option<Script>) -> Error {
    let message = match script {
        Some(script) => format!("no {script} script has run in `{workspace_name}`"),
        None => format!("no script has run in `{workspace_name}`"),
    };
    Diagnostic::new(SCRIPT_RUN_NOT_FOUND, message).with_hint("list the scripts with `inspan script list`").into()
}
