//! Computes the conflict forecast, on request or in the background.

use serde::Serialize;

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::merge::conflicts::forecast::compute_conflict_forecast;
use crate::merge::conflicts::persistence::StoredConflict;
use crate::merge::conflicts::worker::acquire_refresh_lock;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::service::merge::notify::notify_workspace_agents;
use crate::workspace::Workspace;

define_error_codes! {
    /// Warning: a workspace could not be inspected, so the conflict forecast omits it.
    CONFLICT_FORECAST_INCOMPLETE: Failed,
}

/// The current conflict forecast of a project.
#[derive(Serialize)]
pub struct ConflictForecastResponse {
    pub conflicts: Vec<StoredConflict>,
    /// The workspaces with changes, in the suggested merge order.
    pub merge_order: Vec<Name>,
    /// One entry for each workspace that the forecast omits.
    pub omissions: Vec<Diagnostic>,
}

/// Computes, stores and returns the forecast of the selected project.
pub fn get_conflict_forecast(context: &RequestContext) -> Result<ConflictForecastResponse> {
    let project = context.resolve_project()?;
    let forecast = compute_conflict_forecast(context.get_app()?, &project)?;
    let omissions =
        forecast.workspace_errors.iter().map(|(workspace, error)| describe_omission(workspace, error)).collect();
    Ok(ConflictForecastResponse { conflicts: forecast.conflicts, merge_order: forecast.merge_order, omissions })
}

/// Recomputes the forecast after the debounce delay, and announces each new conflict once.
pub fn refresh_conflict_forecast(app: &AppContext, project: &Project) -> Result<()> {
    let Some(_refresh_lock) = acquire_refresh_lock(app, &project.id)? else { return Ok(()) };
    let forecast = compute_conflict_forecast(app, project)?;
    for (workspace, error) in &forecast.workspace_errors {
        log::warn!("{}", describe_omission(workspace, error));
    }
    for conflict in forecast.conflicts.iter().filter(|conflict| !conflict.is_announced) {
        report_conflict(app, project, conflict)?;
    }
    Ok(())
}

fn describe_omission(workspace: &Workspace, error: &Error) -> Diagnostic {
    Diagnostic::new(CONFLICT_FORECAST_INCOMPLETE, format!("no forecast for `{}`: {error:#}", workspace.name))
}

fn report_conflict(app: &AppContext, project: &Project, conflict: &StoredConflict) -> Result<()> {
    record_event(
        app,
        &project.id,
        "workspace.conflict",
        conflict.workspace_name.as_str(),
        &conflict.format_description(),
    );
    if app.config.workspace.mail_conflicts {
        for id in &conflict.workspace_ids {
            if let Some(workspace) = Workspace::find_by_id(app, project, id)? {
                notify_workspace_agents(app, &workspace, &format_conflict_notification(conflict))?;
            }
        }
    }
    conflict.mark_announced(app)
}

fn format_conflict_notification(conflict: &StoredConflict) -> String {
    let advice = if conflict.is_with_target {
        "Merge the base into your branch before you finish, and resolve the conflicts then."
    } else {
        "The workspace that is merged second must resolve it, so keep your edits there small, or agree on them by mail."
    };
    format!("Workspace {}, counting uncommitted edits.\n{advice}", conflict.format_description())
}
