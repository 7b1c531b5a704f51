//! Delivers the feedback of a workspace that has no dispatch job.

use std::cmp::Reverse;

use crate::agent::profile::prompt::Prompt;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::board::{AuditContext, dispatched};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::pull_request::feedback::batch::FeedbackBatch;
use crate::pull_request::feedback::watch::{MissingRecipient, PullRequestWatch};
use crate::workspace::Workspace;

/// Queues the pending feedback of `watch` for the workspace's most recently started agent, if that agent is idle.
///
/// For a busy agent it stays in the store, where a stop of that agent cannot lose it and a newer head can outdate it.
pub fn deliver_to_agent(app: &AppContext, workspace: &Workspace, watch: &PullRequestWatch) -> Result<()> {
    let batch = FeedbackBatch::load_pending(app, watch)?;
    if let Some(reason) = batch.escalation_reason.as_ref().filter(|_| !watch.is_escalated) {
        escalate_workspace(app, workspace, &format!("{reason}: {}", watch.status.url))?;
    }
    if batch.is_empty() {
        return watch.update_missing_recipient(app, None);
    }
    let mut agents = Agent::list_in_workspace(app, &workspace.id)?;
    agents.sort_by_key(|agent| Reverse(agent.started_at));
    let observations = Observer::new(app).observe_until_stable(&agents)?;
    let recipient = agents.iter().zip(&observations).find(|(_, observed)| observed.get_state() != AgentState::Exited);
    watch.update_missing_recipient(app, recipient.is_none().then_some(MissingRecipient::Agent))?;
    let Some((agent, observation)) = recipient else { return Ok(()) };
    if observation.get_state() != AgentState::Idle || observation.prompt_counts.count_pending() > 0 {
        return Ok(());
    }
    let instruction = format!("Then commit your changes, and run `inspan workspace push {}`.", workspace.name);
    let prompt = Prompt::new(&format!("[no-board] {}", batch.format_prompt(&instruction)), false)?;
    // One transaction, so that a killed worker neither loses the feedback nor queues it twice.
    app.state_db.run_transaction(|| {
        prompt_queue::enqueue_held_prompt(app, &agent.id, &prompt)?;
        batch.mark_delivered(app)
    })?;
    workspace.record_event(app, "feedback-sent", &format!("to {}: {}", agent.name, batch.format_summary()));
    prompt_queue::spawn_delivery_worker(&agent.id)
}

fn escalate_workspace(app: &AppContext, workspace: &Workspace, reason: &str) -> Result<()> {
    let db = app.open_project_db(&workspace.project.id)?;
    let agent_names: Vec<_> =
        Agent::list_in_workspace(app, &workspace.id)?.into_iter().map(|agent| agent.name).collect();
    let audit_context = AuditContext::from_watchdog(Time::now());
    dispatched::tag_workspace_cards(&db, &workspace.name, &agent_names, reason, &audit_context)?;
    workspace.record_event(app, "repair-failed", reason);
    PullRequestWatch::mark_escalated(app, &workspace.id)
}
