//! Creates a workspace with its first tab and its setup, for every use case that needs a new workspace.

use crate::agent::Agent;
use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::lifecycle::start::start_agent;
use crate::common::error::{Error, INTERRUPTED, Result, get_error_code};
use crate::context::app::AppContext;
use crate::git::refs::CommitId;
use crate::process::interrupt::install_interrupt_guard;
use crate::project::Project;
use crate::script::record::ScriptRun;
use crate::script::setup::record_setup_start;
use crate::script::tabs::open_script_tab;
use crate::tab::Tab;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::create::{CreateWorkspaceRequest, create_workspace_checkout};
use crate::workspace::lifecycle::include::{CopiedFiles, copy_included_files};

/// A new workspace whose agent and setup are launched, but not yet known to have started successfully.
pub struct CreatedWorkspace {
    pub workspace: Workspace,
    pub head: CommitId,
    /// The tab of the agent or of the shell.
    pub tab: Option<Tab>,
    pub agent: Option<Agent>,
    pub copied_files: CopiedFiles,
    pub setup_run: Option<ScriptRun>,
    /// The errors of optional steps, which did not stop the creation.
    pub warnings: Vec<Error>,
}

/// Creates a workspace, opens a tab with the agent of `launch_request` or else a shell, and starts the setup script.
///
/// An interrupt or a failure rolls the creation back, unless a tab is open already.
pub fn create_workspace(
    app: &AppContext,
    project: &Project,
    request: &CreateWorkspaceRequest,
    launch_request: Option<&LaunchRequest>,
) -> Result<CreatedWorkspace> {
    // If tmux is missing, this fails before anything is created.
    app.get_tmux()?;
    // With the guard, Ctrl-C becomes an error, so that the rollback runs.
    let _interrupt_guard = install_interrupt_guard()?;
    let locked = create_workspace_checkout(app, project, request)?;
    let workspace = &locked.workspace;

    let mut warnings = Vec::new();
    let copied_files = copy_included_files(app, workspace).unwrap_or_else(|error| {
        warnings.push(error);
        CopiedFiles::default()
    });
    warnings.extend(copied_files.build_environment_warning());
    // The run is recorded before the agent starts, so that the first prompt waits for it.
    let mut setup_run = None;
    if !request.skip_setup {
        match record_setup_start(app, workspace) {
            Ok(run) => setup_run = run,
            Err(error) => warnings.push(error),
        }
    }
    if request.is_unattended && setup_run.is_some() {
        let checkout = project.open_git(app).and_then(|git| workspace.open_checkout(&git));
        warnings.extend(checkout.and_then(|checkout| checkout.mark_next_setup_unattended()).err());
    }
    if let Some(index) = warnings.iter().position(|error| get_error_code(error) == INTERRUPTED) {
        locked.roll_back_creation(app)?;
        return Err(warnings.swap_remove(index));
    }

    let (tab, agent) = match open_first_tab(app, workspace, launch_request) {
        Ok(opened) => opened,
        Err(error) => {
            // Once a program runs in the workspace, the workspace can contain work.
            if Tab::list_in_workspace(app, &workspace.id)?.is_empty() {
                locked.roll_back_creation(app)?;
            }
            return Err(error);
        }
    };
    if let Some(run) = &setup_run
        && let Err(error) = open_script_tab(app, workspace, run)
    {
        warnings.push(error);
    }
    locked.prepare_next_checkout(app);
    Ok(CreatedWorkspace {
        workspace: locked.workspace,
        head: locked.head,
        tab,
        agent,
        copied_files,
        setup_run,
        warnings,
    })
}

fn open_first_tab(
    app: &AppContext,
    workspace: &Workspace,
    launch_request: Option<&LaunchRequest>,
) -> Result<(Option<Tab>, Option<Agent>)> {
    match launch_request {
        Some(launch_request) => {
            let agent = start_agent(app, workspace, launch_request)?;
            Ok((agent.tab.clone(), Some(agent)))
        }
        None => {
            let tab = Tab::open_shell(app, &workspace.prepare_session_spec(app)?)?;
            Ok((Some(tab), None))
        }
    }
}
