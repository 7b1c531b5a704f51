//! Mails the agents of a workspace about its merge.

use crate::agent::Agent;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::mail::Address;
use crate::mail::send::{MessageDraft, store_message};
use crate::workspace::Workspace;

/// Mails `body` from the watchdog to every agent of `workspace`, and returns their names.
///
/// Stopped agents are included, and read the message when they resume.
pub fn notify_workspace_agents(app: &AppContext, workspace: &Workspace, body: &str) -> Result<Vec<Name>> {
    let agents = Agent::list_in_workspace(app, &workspace.id)?;
    let names: Vec<Name> = agents.iter().map(|agent| agent.name.clone()).collect();
    if !agents.is_empty() {
        let recipients: Vec<Address> =
            agents.into_iter().map(|agent| Address::from_agent(agent.name, agent.workspace)).collect();
        let project_db = app.open_project_db(&workspace.project.id)?;
        store_message(&project_db, &MessageDraft::from_watchdog(recipients, body), Time::now())?;
    }
    Ok(names)
}
