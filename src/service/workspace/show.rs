//! Collects the details of one workspace: its git state, ports, scripts, variables and tabs.

use std::collections::HashMap;

use serde::Serialize;

use crate::agent::Agent;
use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::config::scripts::{RunMode, Script};
use crate::context::app::AppContext;
use crate::project::ports::{PortRange, find_port_range};
use crate::script::layers::{ResolvedScript, ScriptLayers};
use crate::script::record::ScriptRun;
use crate::service::context::RequestContext;
use crate::service::workspace::list::ListedWorkspace;
use crate::tab::{Tab, TabKind};
use crate::tmux::PaneId;
use crate::workspace::changes::status::summarize_workspaces;
use crate::workspace::env::VariableSource;
use crate::workspace::lifecycle::teardown_intent::find_pending_teardown;
use crate::workspace::{Workspace, WorkspacePhase};

/// The response of [`describe_workspace`].
#[derive(Serialize)]
pub struct WorkspaceDetails {
    #[serde(skip)]
    pub workspace: Workspace,
    /// The workspace's row of `workspace list`, or `None` if that omits it.
    #[serde(flatten)]
    pub listing: Option<ListedWorkspace>,
    #[serde(rename = "ports")]
    pub port_range: Option<PortRange>,
    #[serde(rename = "listening")]
    pub listening_ports: Vec<u16>,
    pub run_mode: RunMode,
    /// Every active run, and the latest run of each script.
    pub runs: Vec<ScriptRun>,
    pub scripts: Vec<ResolvedScript>,
    /// The names and layers of the variables, without their values.
    #[serde(rename = "env")]
    pub variables: Vec<VariableSource>,
    pub tabs: Vec<WorkspaceTab>,
    /// The transitional phase or the mode of a teardown that has started and not ended.
    #[serde(rename = "unfinished")]
    pub unfinished_operation: Option<String>,
}

/// A tab of the workspace whose pane is not known to be closed.
#[derive(Serialize)]
pub struct WorkspaceTab {
    pub name: Name,
    pub kind: TabKind,
    pub pane: PaneId,
    pub state: WorkspaceTabState,
}

/// The state of a tab's pane.
#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WorkspaceTabState {
    Open,
    /// The pane exists, and its program has exited.
    Exited,
    /// The panes of the tab's tmux server could not be listed.
    Unknown,
}

/// Returns the details of the workspace `name`, or of the current one. Unreadable script settings are only a warning.
pub fn describe_workspace(context: &RequestContext, name: Option<&str>) -> Result<WorkspaceDetails> {
    let app = context.get_app()?;
    let workspace = context.resolve_workspace(name)?;
    let summaries = summarize_workspaces(app, &workspace.project, vec![workspace.clone()])?;
    let layers = ScriptLayers::load_for_workspace(app, &workspace)
        .inspect_err(|error| context.report_warning(Diagnostic::from_error(error)))
        .ok();
    let runs = list_current_runs(app, &workspace)?;
    let agents = Agent::list_in_workspace(app, &workspace.id)?;
    let port_range = find_port_range(app, &workspace.id)?;
    Ok(WorkspaceDetails {
        listing: ListedWorkspace::from_summaries(app, &workspace.project, summaries, &agents)?.pop(),
        port_range,
        unfinished_operation: find_unfinished_operation(app, &workspace)?,
        listening_ports: port_range.map(PortRange::list_listening_ports).unwrap_or_default(),
        run_mode: layers.as_ref().map(ScriptLayers::get_run_mode).unwrap_or_default(),
        runs,
        scripts: layers.as_ref().map(ScriptLayers::resolve_all_scripts).transpose()?.unwrap_or_default(),
        variables: workspace.list_variable_sources(app)?,
        tabs: list_workspace_tabs(app, &workspace)?,
        workspace,
    })
}

fn list_current_runs(app: &AppContext, workspace: &Workspace) -> Result<Vec<ScriptRun>> {
    let mut current_runs = Vec::new();
    for script in Script::ALL {
        let mut runs = ScriptRun::list_for_script(app, &workspace.id, script)?;
        let latest_run = runs.pop();
        current_runs.extend(runs.into_iter().filter(|run| run.state.is_active()));
        if let Some(run) = latest_run {
            current_runs.push(run);
        }
    }
    Ok(current_runs)
}

fn find_unfinished_operation(app: &AppContext, workspace: &Workspace) -> Result<Option<String>> {
    match workspace.phase {
        WorkspacePhase::Live | WorkspacePhase::Shelved => {
            Ok(find_pending_teardown(app, &workspace.id)?.map(|mode| mode.to_string()))
        }
        phase => Ok(Some(phase.to_string())),
    }
}

fn list_workspace_tabs(app: &AppContext, workspace: &Workspace) -> Result<Vec<WorkspaceTab>> {
    let mut panes_by_socket = HashMap::new();
    let mut tabs = Vec::new();
    for tab in Tab::list_in_workspace(app, &workspace.id)? {
        let panes = panes_by_socket.entry(tab.socket.clone()).or_insert_with(|| tab.get_tmux(app)?.list_panes());
        let state = match panes {
            Ok(panes) => match panes.iter().find(|pane| pane.token.as_ref() == Some(&tab.token)) {
                Some(pane) if pane.exit.is_some() => WorkspaceTabState::Exited,
                Some(_) => WorkspaceTabState::Open,
                None => continue,
            },
            Err(_) => WorkspaceTabState::Unknown,
        };
        tabs.push(WorkspaceTab { name: tab.name, kind: tab.kind, pane: tab.pane, state });
    }
    Ok(tabs)
}
