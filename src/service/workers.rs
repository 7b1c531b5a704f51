//! The entry points of the `workspace-job` workers that `context::worker` starts.
//!
//! A worker continues an operation that is authorized already, so it has no caller and opens its own [`AppContext`].

use crate::common::error::Result;
use crate::common::id::{ProjectId, RunId, WorkspaceId};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::process::interrupt::install_interrupt_guard;
use crate::project::Project;
use crate::script::record::ScriptRun;
use crate::script::{hooks, tabs};
use crate::service::merge::forecast;
use crate::service::script::runs::ScriptRunResponse;
use crate::service::workspace::trash::enforce_trash_limits;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::checkout_cache;

/// Executes a setup or run script in the current tab, and returns the finished run.
pub fn run_tab_worker(run_id: &RunId, on_output: &mut dyn FnMut(&[u8])) -> Result<ScriptRunResponse> {
    let app = &AppContext::from_environment()?;
    let run = tabs::run_tab_script(app, &ScriptRun::load_by_id(app, run_id)?, on_output)?;
    let workspace = Workspace::load_from_any_project(app, &run.workspace)?;
    Ok(ScriptRunResponse { workspace: workspace.name, run })
}

/// Executes an on-done script for `agent`, whose tmux session is `session`.
pub fn run_on_done_worker(run_id: &RunId, agent: &Name, session: &str) -> Result<()> {
    let app = &AppContext::from_environment()?;
    // With the guard, a signal to this worker also terminates the script.
    let _interrupt_guard = install_interrupt_guard()?;
    hooks::run_on_done_script(app, &ScriptRun::load_by_id(app, run_id)?, agent, session)
}

/// Enforces the limits of a project's trash.
pub fn run_eviction_worker(project_id: &ProjectId) -> Result<()> {
    let app = &AppContext::from_environment()?;
    enforce_trash_limits(app, &Project::load_by_id(app, project_id)?)
}

/// Deletes expired cached checkouts, and prepares one that matches the `template` workspace.
pub fn run_checkout_cache_worker(template: Option<&WorkspaceId>) -> Result<()> {
    let app = &AppContext::from_environment()?;
    checkout_cache::refresh_checkout_cache(app, template)
}

/// Computes a project's conflict forecast.
pub fn run_forecast_worker(project_id: &ProjectId) -> Result<()> {
    let app = &AppContext::from_environment()?;
    let project = Project::load_by_id(app, project_id)?;
    forecast::refresh_conflict_forecast(app, &project)
        .inspect_err(|error| log::warn!("cannot compute the conflict forecast of {}: {error:#}", project.name))
}
