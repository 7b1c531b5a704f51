//! Blocks the first prompts of a workspace's agents until its setup script has succeeded or is skipped.

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::time::Time;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::project::Project;
use crate::script::layers::load_trusted_commands;
use crate::script::record::{ScriptRun, ScriptRunState};
use crate::workspace::Workspace;

/// The reason that a workspace's setup blocks prompts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupBlocker {
    Running,
    Failed,
}

/// A failed setup that was neither run again nor skipped.
pub struct SetupFailure {
    pub workspace: Workspace,
    pub failed_at: Time,
    pub run: ScriptRun,
}

fn get_setup_blocker(run: &ScriptRun) -> Option<SetupBlocker> {
    if run.is_acknowledged {
        return None;
    }
    match run.state {
        ScriptRunState::Succeeded => None,
        ScriptRunState::Queued | ScriptRunState::Running => Some(SetupBlocker::Running),
        ScriptRunState::Failed | ScriptRunState::TimedOut | ScriptRunState::Stopped | ScriptRunState::Died => {
            Some(SetupBlocker::Failed)
        }
    }
}

/// Returns the reason that the first prompt to an agent in `workspace` must wait, if there is one.
pub fn find_setup_blocker(app: &AppContext, workspace: &WorkspaceId) -> Result<Option<SetupBlocker>> {
    Ok(ScriptRun::find_latest(app, workspace, Script::Setup)?.as_ref().and_then(get_setup_blocker))
}

/// Fails if a check in the workspace's directory would lack what the setup script provides.
///
/// That is so while the setup is active, after it failed unless the user skipped it, and if it never ran because it is
/// not trusted.
pub fn ensure_setup_usable(app: &AppContext, workspace: &Workspace) -> Result<()> {
    match ScriptRun::find_latest(app, &workspace.id, Script::Setup)? {
        Some(run) if get_setup_blocker(&run).is_some() => run.require_success(&workspace.name),
        Some(_) => Ok(()),
        None => load_trusted_commands(app, workspace, Script::Setup).map(drop),
    }
}

/// Records the setup as running, so that an agent that starts next waits for it. The caller then opens its tab.
///
/// Returns `None` if the workspace has no setup script.
pub fn record_setup_start(app: &AppContext, workspace: &Workspace) -> Result<Option<ScriptRun>> {
    if load_trusted_commands(app, workspace, Script::Setup)?.is_none() {
        return Ok(None);
    }
    ScriptRun::record_start(app, &workspace.id, Script::Setup).map(Some)
}

/// Allows prompts to be delivered although the setup has failed or is still active.
pub fn release_blocked_prompts(app: &AppContext, workspace: &WorkspaceId) -> Result<()> {
    let sql = "UPDATE script_runs SET released = 1 WHERE workspace = ? AND script = 'setup'";
    app.state_db.execute_statement(sql, [workspace])?;
    Ok(())
}

/// Lists the failed setups that block prompts in `project`, oldest first.
pub fn list_setup_failures(app: &AppContext, project: &Project) -> Result<Vec<SetupFailure>> {
    let mut failures = Vec::new();
    for run in ScriptRun::list_latest_by_workspace(app, &project.id, Script::Setup)?.into_values() {
        if get_setup_blocker(&run) == Some(SetupBlocker::Failed)
            && let Some(workspace) = Workspace::find_by_id(app, project, &run.workspace)?
        {
            failures.push(SetupFailure { workspace, failed_at: run.ended_at.unwrap_or(run.started_at), run });
        }
    }
    failures.sort_by_key(|failure| failure.failed_at);
    Ok(failures)
}
