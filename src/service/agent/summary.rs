//! The description of an agent that several responses contain.

use std::collections::HashMap;

use serde::Serialize;

use crate::agent::session::check_in::CheckIn;
use crate::agent::state::observation::Observation;
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::common::text::format_count;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::mail::Address;
use crate::mail::inbox::UnreadCounts;
use crate::tmux::PaneId;
use crate::tmux::pane_state::PaneExit;

/// An agent and its observed state.
#[derive(Serialize)]
pub struct AgentSummary {
    pub name: Name,
    pub project: Name,
    pub workspace: Name,
    pub assistant: Name,
    pub pane: Option<PaneId>,
    /// The number of unread messages.
    #[serde(rename = "unread")]
    pub unread_count: usize,
    pub state: AgentState,
    /// The reason for `state`, followed by the numbers of undelivered prompts. It can be empty.
    pub reason: String,
    pub exit_status: Option<i32>,
    #[serde(rename = "pending_prompts")]
    pub pending_prompt_count: usize,
    #[serde(rename = "failed_prompts")]
    pub failed_prompt_count: usize,
    pub started_at: Time,
    /// The agent's latest report. Only `agent list` loads it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_in: Option<CheckIn>,
}

impl AgentSummary {
    /// Summarizes `observation`. `unread_mail` holds the counts of the agent's project, if they could be loaded.
    pub(super) fn new(agent: &Agent, observation: &Observation, unread_mail: &UnreadMail) -> Self {
        let state = observation.get_state();
        let pane = match (&observation.pane, &agent.tab) {
            (Some(pane), _) => Some(pane.id.clone()),
            (None, Some(tab)) if state != AgentState::Exited => Some(tab.pane.clone()),
            (None, _) => None,
        };
        let exit_status = match observation.pane.as_ref().and_then(|pane| pane.exit.as_ref()) {
            Some(PaneExit::Status(status)) => Some(*status),
            _ => None,
        };
        Self {
            name: agent.name.clone(),
            project: agent.project_name.clone(),
            workspace: agent.workspace_name.clone(),
            assistant: agent.assistant.clone(),
            pane,
            unread_count: unread_mail.get_count(agent),
            state,
            reason: format_reason(observation),
            exit_status,
            pending_prompt_count: observation.prompt_counts.count_pending(),
            failed_prompt_count: observation.prompt_counts.failed_count,
            started_at: agent.started_at,
            check_in: None,
        }
    }
}

fn format_reason(observation: &Observation) -> String {
    let counts = observation.prompt_counts;
    let mut parts = Vec::new();
    if !observation.inferred.reason.is_empty() {
        parts.push(observation.inferred.reason.clone());
    }
    if counts.count_pending() > 0 {
        parts.push(format!("{} pending", format_count(counts.count_pending(), "prompt")));
    }
    if counts.failed_count > 0 {
        parts.push(format!("{} failed", format_count(counts.failed_count, "prompt")));
    }
    parts.join("; ")
}

/// The numbers of unread messages in some projects.
#[derive(Default)]
pub(super) struct UnreadMail(HashMap<ProjectId, UnreadCounts>);

impl UnreadMail {
    /// Loads the counts of `project`, unless they are loaded already.
    pub fn load_project(&mut self, app: &AppContext, project: &ProjectId) -> Result<()> {
        if !self.0.contains_key(project) {
            self.0.insert(project.clone(), UnreadCounts::load_all(&*app.open_project_db(project)?)?);
        }
        Ok(())
    }

    fn get_count(&self, agent: &Agent) -> usize {
        let Some(counts) = self.0.get(&agent.project) else { return 0 };
        counts.get_count(&Address::from_agent(agent.name.clone(), agent.workspace.clone()))
    }
}
