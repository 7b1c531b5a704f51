//! Stops a team's workers and closes its journal tab. The lead, the workspaces and the mail are kept.

use serde::Serialize;

use crate::agent::AgentState;
use crate::agent::state::observe::Observer;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::events;
use crate::context::lock_key::LockKey;
use crate::service::agent::stop::stop_agent;
use crate::service::context::RequestContext;
use crate::service::team::journal_tab::list_journal_tabs;
use crate::tab::close::{CallerPane, CloseScope, close_tabs};
use crate::team::TeamMember;

/// A worker that was running and has been stopped.
#[derive(Serialize)]
pub struct StoppedWorker {
    pub name: Name,
}

/// The result of [`stop_team`].
#[derive(Serialize)]
pub struct StopTeamResponse {
    pub workers: Vec<StoppedWorker>,
    /// The caller's own pane, if it is among those to close. Pass it to [`close_caller_pane`] after all output.
    #[serde(skip)]
    pub caller_pane: CallerPane,
}

/// Stops every worker of the team, and closes the journal tabs.
pub fn stop_team(context: &RequestContext) -> Result<StopTeamResponse> {
    let project = context.resolve_project()?;
    let app = context.get_app()?;
    let _team_lock = LockKey::Team(&project.id).acquire_lock(app)?;
    let mut workers = Vec::new();
    let mut caller_pane = CallerPane::default();
    let mut observer = Observer::new(app);
    for TeamMember { agent, .. } in
        TeamMember::list_members(app, &project.id)?.into_iter().filter(TeamMember::is_worker)
    {
        let was_running = observer.observe_agent(&agent)?.get_state() != AgentState::Exited;
        caller_pane = caller_pane.merge_with(stop_agent(app, &agent)?);
        if was_running {
            workers.push(StoppedWorker { name: agent.name });
        }
    }
    for (workspace, tab) in list_journal_tabs(app, &project)? {
        let session = workspace.get_session_spec(app)?;
        caller_pane = caller_pane.merge_with(close_tabs(app, &session, CloseScope::Tab(&tab), Some(&session))?);
    }
    if !workers.is_empty() {
        events::record_event(app, &project.id, "team.stopped", project.name.as_str(), "");
    }
    Ok(StopTeamResponse { workers, caller_pane })
}

/// Closes the pane that [`stop_team`] left open. This closes the caller's terminal, so it must be the last call.
pub fn close_caller_pane(context: &RequestContext, caller_pane: CallerPane) -> Result<()> {
    caller_pane.close_pane(context.get_app()?, None)
}
