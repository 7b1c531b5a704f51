//! The use cases of `board dispatch` and of its worker, `board dispatch-step`.

use std::sync::atomic::AtomicBool;

use serde::Serialize;

use crate::board::{CardId, NEEDS_YOU_TAG};
use crate::common::error::{Diagnostic, Error, INTERRUPTED, Result, define_error_codes, get_error_code};
use crate::common::text::format_count;
use crate::common::time::{Time, format_age};
use crate::context::app::AppContext;
use crate::context::watchdog_process;
use crate::dispatch::dispatcher::Dispatcher;
use crate::dispatch::job::Job;
use crate::dispatch::plan::{PlannedCard, plan_cards};
use crate::dispatch::progress::{DispatchEvent, JobTotals};
use crate::dispatch::report::JobReport;
use crate::dispatch::scheduler::{DispatchStopReason, run_scheduler};
use crate::dispatch::settings::{DispatchRequest, DispatchSettings};
use crate::dispatch::state_machine::JobOutcome;
use crate::dispatch::steps::worker;
use crate::git::hooks::{GIT_PROGRAM_NOT_APPROVED, GitOperation};
use crate::project::Project;
use crate::service::authorization::UserOnlyOperation;
use crate::service::context::RequestContext;

define_error_codes! {
    /// At least one dispatched card did not land, or without `--merge`, did not reach review.
    DISPATCH_CARDS_INCOMPLETE: Failed,
    /// An agent's trust dialog was not answered within `--dialog-limit`.
    DISPATCH_TRUST_DIALOG_TIMED_OUT: Refused,
}

/// A validated request, and what dispatch would do with each card.
#[derive(Debug, Serialize)]
pub struct DispatchPlan {
    #[serde(skip)]
    project: Project,
    pub settings: DispatchSettings,
    pub cards: Vec<PlannedCard>,
}

/// The result of a dispatch run, however it stopped.
#[derive(Debug, Serialize)]
pub struct DispatchResponse {
    /// The jobs that the run created or adopted.
    pub jobs: Vec<JobReport>,
    pub totals: JobTotals,
    /// The number of remaining cards for which the run had no job.
    pub unstarted_card_count: usize,
    /// The reason that the run failed, or `None` if it succeeded.
    pub error: Option<Diagnostic>,
}

/// Validates `request` and computes the plan, without changing anything. Only the user may call this.
pub fn plan_dispatch(context: &RequestContext, request: DispatchRequest) -> Result<DispatchPlan> {
    context.require_user(UserOnlyOperation::RunDispatch)?;
    let app = context.get_app()?;
    let project = context.load_store_project()?;
    let settings = DispatchSettings::resolve_request(app, &project, request).map_err(replace_approval_hint)?;
    ensure_git_programs_approved(app, &project, settings.merge || settings.uses_pull_requests)?;
    let cards = plan_cards(app, &project, &settings)?;
    for warning in settings.list_warnings(app, &project) {
        context.report_warning(warning);
    }
    Ok(DispatchPlan { project, settings, cards })
}

/// Dispatches ready cards until the settings of `plan` or `is_interrupted` stop the run. Only the user may call this.
///
/// A run that fails after it has started returns `Ok` with [`DispatchResponse::error`] set, so that the caller still
/// gets its jobs. The next run adopts the jobs that remain open.
pub fn execute_dispatch(
    context: &RequestContext,
    plan: &DispatchPlan,
    is_interrupted: &AtomicBool,
    on_event: &mut dyn FnMut(DispatchEvent),
) -> Result<DispatchResponse> {
    context.require_user(UserOnlyOperation::RunDispatch)?;
    let app = context.get_app()?;
    let dispatcher = Dispatcher::register_dispatcher(app, &plan.project, &plan.settings)?;
    let scheduler_result = run_scheduler(&dispatcher, is_interrupted, on_event);
    let scheduler_result = scheduler_result.and_then(|stop_reason| {
        if stop_reason == DispatchStopReason::NoPendingWork {
            dispatcher.enable_follow_up()?;
        }
        Ok(stop_reason)
    });
    let jobs = match dispatcher.finish_run() {
        Ok(jobs) => jobs,
        Err(error) => return Err(scheduler_result.err().unwrap_or(error)),
    };
    let count_result = count_unstarted_cards(app, plan, &jobs);
    let error = match (&scheduler_result, &count_result) {
        (Err(error), _) | (_, Err(error)) => Some(Diagnostic::from_error(error)),
        (Ok(stop_reason), Ok(_)) => build_run_error(*stop_reason, &jobs, &plan.settings),
    };
    if plan.settings.uses_pull_requests {
        watchdog_process::restart_watchdog_if_needed(app);
    } else if error.is_none() {
        context.ensure_watchdog_after_write()?;
    }
    let now = Time::now();
    Ok(DispatchResponse {
        jobs: jobs
            .iter()
            .map(|job| JobReport::from_job(job, now).with_pull_request(app, job))
            .collect::<Result<_>>()?,
        totals: JobTotals::from_jobs(&jobs),
        unstarted_card_count: count_result.unwrap_or(0),
        error,
    })
}

/// Runs the pending steps of the job of `card`, until it waits for an agent or ends. Only the user may call this.
pub fn run_dispatch_steps(context: &RequestContext, card: &CardId) -> Result<()> {
    context.require_user(UserOnlyOperation::RunDispatch)?;
    worker::run_job_steps(context.get_app()?, &context.load_store_project()?, card)?;
    context.ensure_watchdog_after_write()
}

/// Fails if an unapproved hook, signing setting or filter would stop every card. The primary checkout stands for the
/// workspaces, which do not exist yet.
fn ensure_git_programs_approved(app: &AppContext, project: &Project, should_merge: bool) -> Result<()> {
    let mut git = project.open_git(app)?;
    if project.root != project.common_dir {
        git = git.open_checkout(&project.root)?;
        git.ensure_no_filters_in_checkout()?;
    }
    let mut operations = [GitOperation::Commit].into_iter().chain(should_merge.then_some(GitOperation::Merge));
    operations.try_for_each(|operation| git.ensure_operation_approved(operation)).map_err(replace_approval_hint)
}

/// Replaces the hint of an unapproved hook, because dispatch has no `--no-verify`.
fn replace_approval_hint(error: Error) -> Error {
    if get_error_code(&error) == GIT_PROGRAM_NOT_APPROVED {
        Diagnostic::from_error(&error).with_hint("review and approve it with `inspan trust allow`").into()
    } else {
        error
    }
}

fn count_unstarted_cards(app: &AppContext, plan: &DispatchPlan, jobs: &[Job]) -> Result<usize> {
    let remaining_cards = plan_cards(app, &plan.project, &plan.settings)?;
    Ok(remaining_cards.iter().filter(|card| jobs.iter().all(|job| job.card != card.id)).count())
}

/// Returns the error of a run that stopped for `stop_reason`, or `None` if the run succeeded.
fn build_run_error(stop_reason: DispatchStopReason, jobs: &[Job], settings: &DispatchSettings) -> Option<Diagnostic> {
    match stop_reason {
        DispatchStopReason::Interrupted => {
            let message = "dispatch was interrupted; its agents, and any check or merge that has started, keep running";
            Some(Diagnostic::new(INTERRUPTED, message).with_hint("run the same command again to continue"))
        }
        DispatchStopReason::TrustDialogTimedOut => {
            let timeout = format_age(settings.limits.dialog_timeout);
            let message = format!("an agent's trust dialog was not answered within {timeout}");
            let hint = "go to it with `inspan agent next`, then run the same command again";
            Some(Diagnostic::new(DISPATCH_TRUST_DIALOG_TIMED_OUT, message).with_hint(hint))
        }
        DispatchStopReason::NoPendingWork | DispatchStopReason::BudgetSpent => {
            build_incomplete_cards_error(jobs, settings.merge)
        }
    }
}

fn build_incomplete_cards_error(jobs: &[Job], should_merge: bool) -> Option<Diagnostic> {
    let is_incomplete = |job: &&Job| match job.get_outcome() {
        Some(JobOutcome::Landed) => false,
        Some(JobOutcome::Review) => should_merge,
        None if job.get_stage().is_in_review() => should_merge,
        _ => true,
    };
    let incomplete_jobs: Vec<&Job> = jobs.iter().filter(is_incomplete).collect();
    let first_job = incomplete_jobs.first()?;
    let cards = format_count(incomplete_jobs.len(), "card");
    let message = if should_merge { format!("{cards} did not land") } else { format!("{cards} did not reach review") };
    let hint = match incomplete_jobs.iter().find(|job| job.get_outcome() == Some(JobOutcome::NeedsYou)) {
        Some(Job { card, .. }) => format!(
            "see the reason with `inspan board show {card}`; \
             after `inspan board edit {card} --untag {NEEDS_YOU_TAG}`, dispatch tries again"
        ),
        None if first_job.get_outcome().is_none() => {
            format!("see the reason with `inspan board report {}`", first_job.card)
        }
        None => format!("see the reason with `inspan board show {}`", first_job.card),
    };
    Some(Diagnostic::new(DISPATCH_CARDS_INCOMPLETE, message).with_hint(hint))
}
