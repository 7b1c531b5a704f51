//! Lists agents with their states.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::agent::delivery::worker::ensure_delivery_worker;
use crate::agent::session::check_in::{CheckIn, load_latest_check_ins};
use crate::agent::state::observe::Observer;
use crate::common::error::{Diagnostic, Result};
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::service::agent::summary::{AgentSummary, UnreadMail};
use crate::service::context::RequestContext;

/// The request of [`list_agents`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ListAgentsRequest {
    /// Lists the agents of every project, which is also the default outside a repository.
    pub all_projects: bool,
}

/// The response of [`list_agents`].
#[derive(Serialize)]
pub struct ListAgentsResponse {
    /// Sorted by project and name.
    pub agents: Vec<AgentSummary>,
    /// The list is not limited to one project.
    pub covers_all_projects: bool,
}

/// Lists agents, and restarts any delivery worker that has died.
///
/// In a list of all projects, an unreadable project database causes a warning instead of an error.
pub fn list_agents(context: &RequestContext, request: ListAgentsRequest) -> Result<ListAgentsResponse> {
    let app = context.get_app()?;
    let project = if request.all_projects { None } else { context.find_project()? };
    let agents = Agent::list_all(app, project.as_ref().map(|project| &project.id))?;
    let observations = Observer::new(app).observe_until_stable(&agents)?;
    for (agent, observation) in agents.iter().zip(&observations) {
        ensure_delivery_worker(app, agent, observation)?;
    }

    let mut unread_mail = UnreadMail::default();
    let mut check_ins_by_project = HashMap::new();
    let mut summaries = Vec::with_capacity(agents.len());
    for (agent, observation) in agents.iter().zip(&observations) {
        if !check_ins_by_project.contains_key(&agent.project) {
            let check_ins = match load_check_ins_and_mail(app, &agent.project, &mut unread_mail) {
                Ok(check_ins) => check_ins,
                Err(error) if project.is_some() => return Err(error),
                Err(error) => {
                    let error = error.context(format!("cannot read project `{}`", agent.project_name));
                    context.report_warning(Diagnostic::from_error(&error));
                    HashMap::new()
                }
            };
            check_ins_by_project.insert(&agent.project, check_ins);
        }
        let check_in = check_ins_by_project[&agent.project].get(&agent.name).cloned();
        summaries.push(AgentSummary { check_in, ..AgentSummary::new(agent, observation, &unread_mail) });
    }
    Ok(ListAgentsResponse { agents: summaries, covers_all_projects: project.is_none() })
}

/// Returns the check-ins of `project`, and adds its counts to `unread_mail`.
fn load_check_ins_and_mail(
    app: &AppContext,
    project: &ProjectId,
    unread_mail: &mut UnreadMail,
) -> Result<HashMap<Name, CheckIn>> {
    let check_ins = load_latest_check_ins(&*app.open_project_db(project)?)?;
    unread_mail.load_project(app, project)?;
    Ok(check_ins)
}
