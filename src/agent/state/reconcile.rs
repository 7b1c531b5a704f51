//! Records the facts that no hook reports and that only an observation reveals.

use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::profile::StateSource;
use crate::agent::prompt_queue::status::PromptEvent;
use crate::agent::screen::input::InputState;
use crate::agent::session::run::{
    AgentRun, HookEvent, HookReport, RunPhase, record_hook_report, record_unreported_turn_end,
};
use crate::agent::state::inference::{InferredState, PromptMarkerState, STARTUP_INACTIVITY_TIMEOUT, StateEvidence};
use crate::agent::state::observation::Observation;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::context::app::AppContext;

/// Updates the turns and the first prompt of `agent` to match `observation`, and adjusts its `prompt_counts`.
///
/// `state_source` is `None` if the agent's profile has not been loaded.
pub(super) fn reconcile_records(
    app: &AppContext,
    agent: &Agent,
    state_source: Option<StateSource>,
    run: Option<&AgentRun>,
    observation: &mut Observation,
) -> Result<()> {
    if let Some(run) = run {
        if let Some(outcome) = observation.inferred.unreported_outcome {
            record_unreported_turn_end(&*app.open_project_db(&agent.project)?, &agent.name, run, outcome)?;
        }
        if state_source == Some(StateSource::Screen) && has_unreported_turn_start(agent, run, observation) {
            let report = HookReport::from_observed_event(HookEvent::ToolStarted);
            let db = app.open_project_db(&agent.project)?;
            record_hook_report(&db, &agent.name, &agent.launch, &report, Time::now())?;
        }
    }
    reconcile_first_prompt(app, agent, run, observation)
}

/// Returns whether the screen shows a turn that `run` does not have, because the user typed its prompt.
fn has_unreported_turn_start(agent: &Agent, run: &AgentRun, observation: &Observation) -> bool {
    let is_screen_working =
        observation.snapshot.as_ref().is_some_and(|snapshot| snapshot.classification.state == AgentState::Working);
    // The only evidence of such a turn is a spinner, which a program also shows during startup.
    let may_be_starting =
        run.phase == RunPhase::Fresh && Time::now().get_duration_since(agent.started_at) <= STARTUP_INACTIVITY_TIMEOUT;
    is_screen_working && !run.phase.is_in_turn() && !may_be_starting
}

/// Deletes a prompt that was passed as an argument once it is received, or marks it as failed if it cannot be any more.
fn reconcile_first_prompt(
    app: &AppContext,
    agent: &Agent,
    run: Option<&AgentRun>,
    observation: &mut Observation,
) -> Result<()> {
    let state = observation.get_state();
    let prompt_counts = &mut observation.prompt_counts;
    if prompt_counts.passed_count == 0 {
        return Ok(());
    }
    if run.is_some_and(|run| run.phase != RunPhase::Fresh) || state == AgentState::Working {
        prompt_counts.passed_count = 0;
        prompt_queue::apply_event_to_queue(app, &agent.id, PromptEvent::ArgumentConfirmed)?;
    } else if matches!(state, AgentState::Idle | AgentState::Exited) {
        prompt_counts.failed_count += std::mem::take(&mut prompt_counts.passed_count);
        prompt_queue::apply_event_to_queue(app, &agent.id, PromptEvent::ArgumentLost)?;
    }
    Ok(())
}

/// Stores [`PromptMarkerState::Shown`] if a program without an input box is ready at a prompt marker.
pub(super) fn record_prompt_marker(
    app: &AppContext,
    agent: &Agent,
    evidence: &StateEvidence,
    inferred: &InferredState,
) {
    let is_ready_at_marker =
        evidence.uses_activity_detection && inferred.is_ready && evidence.classification.input == InputState::Empty;
    if is_ready_at_marker
        && evidence.prompt_marker != Some(PromptMarkerState::Shown)
        && let Err(error) = LaunchAttribute::PromptMarker.write_value(app, agent, PromptMarkerState::Shown)
    {
        log::warn!("{error:#}");
    }
}
