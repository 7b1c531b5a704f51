//! Creates a tab that runs a shell, a command, an agent or a file viewer.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::lifecycle::start::start_agent;
use crate::common::error::{Context, Result};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::service::agent::send::PromptInput;
use crate::service::agent::start::{StartedAgent, confirm_agent_start};
use crate::service::context::RequestContext;
use crate::service::tab::select::{SelectTabResponse, SwitchTarget, activate_tab};
use crate::service::tab::summary::{TabState, TabSummary};
use crate::tab::listing::list_open_tabs;
use crate::tab::open::{SHELL_TAB_NAME, require_program};
use crate::tab::viewer::open_file_viewer;
use crate::tab::{Tab, TabKind};
use crate::tmux::PaneId;
use crate::workspace::Workspace;

/// The program of a new tab.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TabProgram {
    /// A program and its arguments. An empty `argv` selects the user's shell.
    Command { argv: Vec<String> },
    /// An agent, with its first prompt and the arguments of the assistant's program.
    Agent {
        assistant: String,
        prompt: Option<PromptInput>,
        arguments: Vec<String>,
        /// Waits until the agent has started or failed.
        wait_for_startup: bool,
    },
}

/// The parameters of [`create_tab`].
#[derive(Serialize, Deserialize)]
pub struct CreateTabRequest {
    /// `None` selects the current workspace.
    pub workspace: Option<String>,
    /// The name of the agent, or of the tab. A tab's name gets a numeric suffix if it is in use.
    pub name: Option<Name>,
    pub program: TabProgram,
    /// Makes the new tab the current tab of its session.
    pub should_select: bool,
}

/// The parameters of [`view_file`].
#[derive(Serialize, Deserialize)]
pub struct ViewFileRequest {
    /// `None` selects the current workspace.
    pub workspace: Option<String>,
    /// Relative to the working directory if that is inside the workspace, and else to the workspace's root.
    pub file: PathBuf,
    /// The editor or pager, as shell text.
    pub viewer_command: String,
    /// Makes the new tab the current tab of its session.
    pub should_select: bool,
}

/// Describes a tab immediately after its launch.
#[derive(Serialize)]
#[serde(untagged)]
pub enum NewTabSummary {
    Open(TabSummary),
    /// The program has already exited, and its window has closed.
    Closed {
        name: Name,
        kind: TabKind,
        state: TabState,
        pane: PaneId,
    },
}

/// A tab that a request has launched.
#[derive(Serialize)]
pub struct NewTab {
    pub summary: NewTabSummary,
    /// Set if the tab was selected.
    #[serde(skip)]
    pub switch_target: Option<SwitchTarget>,
}

/// The result of [`create_tab`] and [`view_file`].
#[derive(Serialize)]
pub struct CreateTabResponse {
    pub workspace_name: Name,
    pub tab_name: Name,
    pub new_tab: NewTab,
}

/// Fails unless the selected workspace has a directory and `assistant` can be launched. It changes nothing.
pub fn validate_agent_tab(context: &RequestContext, workspace_selector: Option<&str>, assistant: &str) -> Result<()> {
    context.resolve_live_workspace(workspace_selector)?;
    LaunchRequest::new(context.get_app()?, Some(assistant)).map(drop)
}

/// Opens a tab in a workspace.
///
/// `on_agent_started` is called after an agent has started, before its tab is selected.
pub fn create_tab(
    context: &RequestContext,
    request: CreateTabRequest,
    on_agent_started: impl FnOnce(&StartedAgent),
) -> Result<CreateTabResponse> {
    let app = context.get_app()?;
    let workspace = context.resolve_live_workspace(request.workspace.as_deref())?;
    let tab = match request.program {
        TabProgram::Command { argv } => open_command_tab(app, &workspace, request.name, argv)?,
        TabProgram::Agent { assistant, prompt, arguments, wait_for_startup } => {
            let mut launch_request = LaunchRequest::new(app, Some(&assistant))?;
            launch_request.name = request.name;
            launch_request.args = arguments;
            launch_request.prompt = prompt.as_ref().map(PromptInput::to_prompt).transpose()?;
            let workspace_lock = workspace.lock_live(app)?;
            let agent = start_agent(app, &workspace, &launch_request)?;
            drop(workspace_lock);
            on_agent_started(&confirm_agent_start(context, &agent, wait_for_startup)?);
            agent.tab.with_context(|| format!("agent `{}` has no tab", agent.name))?
        }
    };
    let new_tab = finish_launch(app, &tab, request.should_select)?;
    Ok(CreateTabResponse { workspace_name: workspace.name, tab_name: tab.name, new_tab })
}

/// Opens a regular file of a workspace in a new tab.
pub fn view_file(context: &RequestContext, request: ViewFileRequest) -> Result<CreateTabResponse> {
    let app = context.get_app()?;
    let workspace = context.resolve_workspace(request.workspace.as_deref())?;
    let file = match context.get_working_directory()?.canonicalize() {
        Ok(directory) if directory.starts_with(&workspace.path) => directory.join(request.file),
        _ => workspace.path.join(request.file),
    };
    let workspace_lock = workspace.lock_live(app)?;
    let tab = open_file_viewer(app, &workspace.prepare_session_spec(app)?, &file, &request.viewer_command)?;
    drop(workspace_lock);
    let new_tab = finish_launch(app, &tab, request.should_select)?;
    Ok(CreateTabResponse { workspace_name: workspace.name, tab_name: tab.name, new_tab })
}

fn open_command_tab(app: &AppContext, workspace: &Workspace, name: Option<Name>, argv: Vec<String>) -> Result<Tab> {
    let program = argv.first().map(Path::new);
    if let Some(program) = program {
        require_program(program, &workspace.path)?;
    }
    let base_name = name.unwrap_or_else(|| match program.and_then(Path::file_name) {
        Some(file_name) => Name::from_text_lossy(&file_name.to_string_lossy()),
        None => Name::from_text_lossy(SHELL_TAB_NAME),
    });

    let _workspace_lock = workspace.lock_live(app)?;
    let open_tabs = list_open_tabs(app, &workspace.id)?;
    let unused_name = base_name
        .iter_numbered_variants()
        .find(|name| !open_tabs.iter().any(|tab| name.matches_ignore_case(&tab.name)))
        .with_context(|| format!("no variant of the tab name `{base_name}` is unused"))?;
    let argv = argv.into_iter().map(Into::into).collect();
    Tab::open_command(app, &workspace.prepare_session_spec(app)?, TabKind::Shell, &unused_name, argv)
}

/// Looks up the window of the newly launched `tab`, and selects it if `should_select` is set.
pub(super) fn finish_launch(app: &AppContext, tab: &Tab, should_select: bool) -> Result<NewTab> {
    let open_tabs = list_open_tabs(app, &tab.workspace)?;
    let Some(open_tab) = open_tabs.into_iter().find(|open_tab| open_tab.pane.token.as_ref() == Some(&tab.token)) else {
        let summary = NewTabSummary::Closed {
            name: tab.name.clone(),
            kind: tab.kind,
            state: TabState::Exited,
            pane: tab.pane.clone(),
        };
        return Ok(NewTab { summary, switch_target: None });
    };
    if !should_select {
        return Ok(NewTab { summary: NewTabSummary::Open(open_tab.into()), switch_target: None });
    }
    let SelectTabResponse { tab: summary, switch_target } = activate_tab(open_tab)?;
    Ok(NewTab { summary: NewTabSummary::Open(summary), switch_target: Some(switch_target) })
}
