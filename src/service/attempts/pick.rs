//! Picks the winner of a group of attempts: commits and merges its work, then shelves the other attempts.

use std::{mem, slice};

use serde::{Deserialize, Serialize};

use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::context::app::AppContext;
use crate::git::refs::Branch;
use crate::merge::history::was_workspace_merged;
use crate::merge::plan::MergePlan;
use crate::service::context::RequestContext;
use crate::service::merge::execute::{MergeEvent, MergeReport, execute_merges};
use crate::service::merge::plan::{MergeOptions, plan_workspace_merges};
use crate::service::workspace::fallback_session::find_fallback_session;
use crate::service::workspace::teardown::{Teardown, validate_teardown};
use crate::tab::SessionSpec;
use crate::tab::close::CallerPane;
use crate::workspace::attempts::AttemptGroup;
use crate::workspace::changes::commit::commit_all_changes;
use crate::workspace::changes::diff::{DiffScope, WorkspaceDiff};
use crate::workspace::lifecycle::teardown_intent::TeardownMode;
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// `workspace pick` was given the name of a group instead of one of its attempts.
    PICK_NAME_AMBIGUOUS: Failed,
    /// The workspace to pick is not in a group of attempts.
    PICK_NOT_AN_ATTEMPT: Refused,
    /// An agent of the attempt to pick is neither idle nor exited.
    PICK_AGENT_ACTIVE: Refused,
    /// The attempt to pick has no changes to merge.
    PICK_WITHOUT_CHANGES: Refused,
}

const MAX_LISTED_ATTEMPT_COUNT: usize = 40;

/// A request to pick one attempt of a group.
#[derive(Debug, Serialize, Deserialize)]
pub struct PickAttemptRequest {
    /// The winner. `None` selects the current workspace.
    pub name: Option<String>,
    pub merge_options: MergeOptions,
}

/// The pick that the user is asked to confirm.
pub struct PickPlan {
    group_name: Name,
    merge_options: MergeOptions,
    pub winner: Workspace,
    /// The branch that the winner is merged into.
    pub target: Branch,
    /// The other live attempts, which are shelved.
    pub rejected_attempts: Vec<Workspace>,
    /// The number of the winner's files that are committed before the merge.
    pub uncommitted_file_count: usize,
}

/// The progress of a pick.
pub enum PickEvent<'a> {
    /// The winner's uncommitted files were committed.
    Committed { name: &'a Name, file_count: usize },
    /// The merge of the winner reports progress.
    Merge(MergeEvent<'a>),
    /// The shelving of this rejected attempt starts.
    Shelving(&'a Name),
    /// This rejected attempt was shelved. Its warnings follow.
    Shelved(&'a Name),
}

/// The result of a pick that reached the merge.
#[derive(Serialize)]
pub struct PickAttemptResponse {
    pub report: PickReport,
    /// Set if the merge or a shelving failed. The steps in `report` remain in effect.
    pub error: Option<Diagnostic>,
    #[serde(skip)]
    caller_pane: CallerPane,
    #[serde(skip)]
    fallback_session: Option<SessionSpec>,
}

/// The steps of a pick that were performed.
#[derive(Serialize)]
pub struct PickReport {
    /// The winner.
    pub name: Name,
    pub merge: Option<MergeReport>,
    pub shelved: Vec<Name>,
}

/// Plans a pick, and changes nothing. Fails for the conditions that would stop the pick partway.
pub fn plan_pick(context: &RequestContext, request: PickAttemptRequest) -> Result<PickPlan> {
    let app = context.get_app()?;
    request.merge_options.validate_options()?;
    let winner = resolve_winner(context, request.name.as_deref())?;
    let Some(group) = AttemptGroup::find_for_workspace(app, &winner)? else {
        let message = format!("workspace `{}` is not one of several attempts", winner.name);
        let hint = format!("merge it with `inspan workspace merge {}`", winner.name);
        return Err(Diagnostic::new(PICK_NOT_AN_ATTEMPT, message).with_hint(hint).into());
    };
    let rejected_attempts: Vec<Workspace> = group
        .attempts
        .into_iter()
        .map(|attempt| attempt.workspace)
        .filter(|workspace| workspace.id != winner.id && workspace.phase == WorkspacePhase::Live)
        .collect();
    ensure_no_active_agents(app, &winner)?;
    let git = winner.project.open_git(app)?;
    for workspace in &rejected_attempts {
        validate_teardown(app, &git, workspace, TeardownMode::Shelve)?;
    }
    let checkout = &winner.open_checkout(&git)?;
    let diff = WorkspaceDiff { checkout, workspace: &winner, scope: DiffScope::Uncommitted, paths: &[] };
    let uncommitted_file_count = diff.list_changed_files()?.len();
    Ok(PickPlan {
        group_name: group.name,
        merge_options: request.merge_options,
        target: winner.require_branch_info()?.base.target.clone(),
        winner,
        rejected_attempts,
        uncommitted_file_count,
    })
}

/// Performs `plan`. No attempt is shelved unless the winner is merged.
pub fn execute_pick(
    context: &RequestContext,
    plan: &PickPlan,
    on_event: &mut dyn FnMut(PickEvent),
) -> Result<PickAttemptResponse> {
    let app = context.get_app()?;
    let winner = &plan.winner;
    // The agents are observed again, because a confirmation prompt can stay open for hours.
    ensure_no_active_agents(app, winner)?;
    if plan.uncommitted_file_count > 0 {
        let verification = context.resolve_verification(plan.merge_options.no_verify)?;
        let file_count = commit_all_changes(app, winner, &format!("Finish {}", plan.group_name), verification)?.files;
        if file_count > 0 {
            on_event(PickEvent::Committed { name: &winner.name, file_count });
        }
    }
    let batch = plan_workspace_merges(context, slice::from_ref(winner), plan.merge_options.clone())?;
    ensure_winner_has_commits(app, &plan.group_name, &batch.plans[0])?;
    let fallback_session = find_fallback_session(app, &winner.project)?;

    let mut merge_response = execute_merges(context, &batch, None, &mut |event| on_event(PickEvent::Merge(event)))?;
    let mut response = PickAttemptResponse {
        report: PickReport { name: winner.name.clone(), merge: merge_response.merges.pop(), shelved: Vec::new() },
        error: merge_response.error,
        caller_pane: CallerPane::default(),
        fallback_session,
    };
    if response.error.is_none()
        && let Err(error) = shelve_rejected_attempts(context, plan, &mut response, on_event)
    {
        response.error = Some(Diagnostic::from_error(&error));
    }
    Ok(response)
}

/// Closes the caller's pane if it belongs to a shelved attempt. This ends the caller's terminal, so call it last.
pub fn close_caller_pane(context: &RequestContext, response: PickAttemptResponse) -> Result<()> {
    response.caller_pane.close_pane(context.get_app()?, response.fallback_session.as_ref())
}

/// Resolves `name` to a workspace. If it names a group instead, the error lists the group's attempts.
fn resolve_winner(context: &RequestContext, name: Option<&str>) -> Result<Workspace> {
    let result = context.resolve_workspace(name);
    if result.is_err()
        && let Some(name) = name
        && let Ok(group) = AttemptGroup::find_by_name(context.get_app()?, &context.resolve_project()?, name)
    {
        let names: Vec<&Name> = group.attempts.iter().map(|attempt| &attempt.workspace.name).collect();
        let listed_names = format_list(&names, MAX_LISTED_ATTEMPT_COUNT);
        let message = format!("`{}` has several attempts; name the winner: {listed_names}", group.name);
        let hint = format!("compare them with `inspan workspace compare {}`", group.name);
        return Err(Diagnostic::new(PICK_NAME_AMBIGUOUS, message).with_hint(hint).into());
    }
    result
}

fn ensure_no_active_agents(app: &AppContext, winner: &Workspace) -> Result<()> {
    let agents = Agent::list_in_workspace(app, &winner.id)?;
    let observations = Observer::new(app).observe_until_stable(&agents)?;
    for (Agent { name, .. }, observation) in agents.iter().zip(observations) {
        if !matches!(observation.get_state(), AgentState::Idle | AgentState::Exited) {
            let message = format!("agent `{name}` is {}, so its work may be incomplete", observation.describe_state());
            let hint = format!("run `inspan agent wait {name}` or `inspan agent stop {name}` first");
            return Err(Diagnostic::new(PICK_AGENT_ACTIVE, message).with_hint(hint).into());
        }
    }
    Ok(())
}

/// Fails if the winner has nothing to merge. One that is already merged passes, so an interrupted pick can be repeated.
fn ensure_winner_has_commits(app: &AppContext, group_name: &Name, merge_plan: &MergePlan) -> Result<()> {
    let MergePlan { workspace, target, commit_count, .. } = merge_plan;
    if *commit_count > 0 || was_workspace_merged(app, workspace)? {
        return Ok(());
    }
    let message = format!("`{}` has nothing that `{target}` lacks; nothing was shelved", workspace.name);
    let hint = format!("compare the attempts with `inspan workspace compare {group_name}`");
    Err(Diagnostic::new(PICK_WITHOUT_CHANGES, message).with_hint(hint).into())
}

/// Shelves the rejected attempts, and adds each to `response`. Stops at the first failure.
fn shelve_rejected_attempts(
    context: &RequestContext,
    plan: &PickPlan,
    response: &mut PickAttemptResponse,
    on_event: &mut dyn FnMut(PickEvent),
) -> Result<()> {
    let fallback_session = response.fallback_session.as_ref();
    let teardown = Teardown { mode: TeardownMode::Shelve, paths_to_delete: &[], fallback_session };
    for workspace in &plan.rejected_attempts {
        on_event(PickEvent::Shelving(&workspace.name));
        let outcome = teardown.run_teardown(context.get_app()?, workspace)?;
        on_event(PickEvent::Shelved(&workspace.name));
        for warning in &outcome.warnings {
            context.report_warning(Diagnostic::from_error(warning));
        }
        response.caller_pane = mem::take(&mut response.caller_pane).merge_with(outcome.caller_pane);
        response.report.shelved.push(workspace.name.clone());
    }
    Ok(())
}
