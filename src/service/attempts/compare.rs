//! Measures the result and the cost of each attempt in a group.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::agent::adapter::transcript::usage;
use crate::agent::session::run::AgentRun;
use crate::agent::session::turn::Turn;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::check;
use crate::check::{CheckCommand, CheckLocation, CheckOutcome, CheckRequest};
use crate::common::error::{Diagnostic, Error, INTERRUPTED, Result, define_error_codes, get_error_code};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::process::interrupt;
use crate::script::record::ScriptRunState;
use crate::service::context::RequestContext;
use crate::workspace::attempts::{Attempt, AttemptGroup};
use crate::workspace::changes::diff::{DiffScope, WorkspaceDiff};
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// Warning: a metric of an attempt could not be measured.
    ATTEMPT_METRIC_UNAVAILABLE: Failed,
}

/// A request to compare the attempts of one group.
#[derive(Debug, Serialize, Deserialize)]
pub struct CompareAttemptsRequest {
    /// The name of the group, or of one of its attempts.
    pub name: String,
    /// A shell command that replaces the check script.
    pub check_command: Option<String>,
    /// Limits the check of each attempt.
    pub check_timeout: Option<Duration>,
    pub skip_check: bool,
}

/// The metrics of one attempt. A metric is `None` if it is unknown.
#[derive(Serialize)]
pub struct AttemptMetrics {
    pub name: Name,
    pub assistant: Name,
    /// The state of the attempt's first agent, or the phase of a workspace that is not live.
    pub state: String,
    /// Also `None` if no check was run.
    #[serde(rename = "check")]
    pub check_state: Option<ScriptRunState>,
    #[serde(rename = "files")]
    pub changed_file_count: Option<usize>,
    #[serde(rename = "added")]
    pub added_line_count: Option<usize>,
    #[serde(rename = "removed")]
    pub removed_line_count: Option<usize>,
    /// From the first prompt to the end of the last turn, or to the current time during a turn.
    #[serde(rename = "seconds")]
    pub elapsed_seconds: Option<u64>,
    #[serde(rename = "tokens")]
    pub token_usage: Option<TokenUsage>,
}

/// The progress of a comparison.
pub enum CompareEvent<'a> {
    /// The measurement of the attempt at `index` of `total` starts.
    Measuring { name: &'a Name, index: usize, total: usize },
    /// That measurement is complete. Its warnings follow.
    Measured,
}

/// Measures the attempts in order of creation. Uncommitted work counts, in the diff and in the check.
pub fn compare_attempts(
    context: &RequestContext,
    request: CompareAttemptsRequest,
    on_event: &mut dyn FnMut(CompareEvent),
) -> Result<Vec<AttemptMetrics>> {
    CheckCommand::from_shell_command(request.check_command.as_deref()).ensure_not_blank()?;
    let app = context.get_app()?;
    let group = AttemptGroup::find_by_name(app, &context.resolve_project()?, &request.name)?;
    // Turns Ctrl-C into an error, so that a running check is terminated.
    let _interrupt_guard = interrupt::install_interrupt_guard()?;
    let mut metrics = Vec::new();
    for (index, attempt) in group.attempts.iter().enumerate() {
        let name = &attempt.workspace.name;
        on_event(CompareEvent::Measuring { name, index, total: group.attempts.len() });
        let mut metric_errors = Vec::new();
        metrics.push(measure_attempt(app, attempt, &request, &mut metric_errors)?);
        on_event(CompareEvent::Measured);
        for error in metric_errors {
            context.report_warning(Diagnostic::new(ATTEMPT_METRIC_UNAVAILABLE, format!("`{name}`: {error:#}")));
        }
    }
    Ok(metrics)
}

/// Measures one attempt. The error of a metric that cannot be measured is added to `metric_errors`.
fn measure_attempt(
    app: &AppContext,
    attempt: &Attempt,
    request: &CompareAttemptsRequest,
    metric_errors: &mut Vec<Error>,
) -> Result<AttemptMetrics> {
    let workspace = &attempt.workspace;
    let mut agents = Agent::list_in_workspace(app, &workspace.id)?;
    agents.sort_by_key(|agent| agent.started_at);
    let mut observer = Observer::new(app);
    let first_agent_state = observer.observe_agents(&agents)?.first().map(|observation| observation.get_state());

    let is_live = workspace.phase == WorkspacePhase::Live;
    let list_changed_files = || {
        let checkout = &workspace.open_checkout(&workspace.project.open_git(app)?)?;
        WorkspaceDiff { checkout, workspace, scope: DiffScope::All, paths: &[] }.list_changed_files()
    };
    let changed_files = if is_live { collect_error(list_changed_files(), metric_errors) } else { None };
    let token_usage = usage::compute_total_usage(agents.iter().map(|agent| {
        let tokens =
            observer.get_profile(agent).and_then(|profile| usage::load_token_usage(observer.app, agent, &profile));
        collect_error(tokens, metric_errors).flatten()
    }));
    let elapsed_seconds = match agents.first().zip(first_agent_state) {
        Some((agent, state)) => measure_elapsed_seconds(app, agent, state)?,
        None => None,
    };
    let check_state = if request.skip_check || changed_files.is_none() {
        None
    } else {
        match run_attempt_check(app, workspace, request) {
            Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
            result => collect_error(result, metric_errors).flatten(),
        }
    };
    let state =
        if is_live { first_agent_state.unwrap_or(AgentState::Exited).to_string() } else { workspace.phase.to_string() };
    Ok(AttemptMetrics {
        name: workspace.name.clone(),
        assistant: attempt.assistant.clone(),
        state,
        check_state,
        changed_file_count: changed_files.as_ref().map(Vec::len),
        added_line_count: changed_files.as_ref().map(|files| files.iter().filter_map(|file| file.added).sum()),
        removed_line_count: changed_files.as_ref().map(|files| files.iter().filter_map(|file| file.removed).sum()),
        elapsed_seconds,
        token_usage,
    })
}

/// Returns the value of `result`, or adds its error to `errors`.
fn collect_error<T>(result: Result<T>, errors: &mut Vec<Error>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}

/// Returns the final state of the check, or `None` if there is no check to run.
fn run_attempt_check(
    app: &AppContext,
    workspace: &Workspace,
    request: &CompareAttemptsRequest,
) -> Result<Option<ScriptRunState>> {
    let command = CheckCommand::from_shell_command(request.check_command.as_deref());
    let check_request = CheckRequest {
        location: CheckLocation::WorkspaceCopy,
        timeout: request.check_timeout,
        ..CheckRequest::new(workspace, command)
    };
    Ok(match check::run_check(app, check_request, &mut |_| {})? {
        CheckOutcome::ScriptUndefined => None,
        CheckOutcome::Finished(report) => Some(report.run.state),
    })
}

/// Measures the time from the first prompt of the agent's latest launch to the end of its last turn.
fn measure_elapsed_seconds(app: &AppContext, agent: &Agent, state: AgentState) -> Result<Option<u64>> {
    let project_db = app.open_project_db(&agent.project)?;
    let end_time = match AgentRun::load_for_agent(&project_db, agent)? {
        Some(run) if !run.phase.is_in_turn() => Some(run.phase_changed_at),
        Some(_) if matches!(state, AgentState::Working | AgentState::Waiting) => Some(Time::now()),
        _ => None,
    };
    let first_turn = Turn::find_first_after(&project_db, &agent.name, &agent.launch, 0)?;
    Ok(first_turn.zip(end_time).map(|(turn, end_time)| end_time.get_duration_since(turn.started_at).as_secs()))
}
