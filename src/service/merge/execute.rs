//! Performs planned merges in order, directly or through the merge queue.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::check::CheckReport;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::context::app::AppContext;
use crate::git::refs::{Branch, CommitId};
use crate::merge::direct::{DirectOutcome, build_conflict_error, execute_merge};
use crate::merge::plan::MergePlan;
use crate::merge::queue::types::{QueueCheck, QueueEvent, QueueOptions, QueueOutcome, QueueRequest};
use crate::merge::sync::format_target_sync_command;
use crate::merge::types::ConflictPolicy;
use crate::service::context::RequestContext;
use crate::service::merge::plan::{MergeBatch, MergeCheckOptions};
use crate::service::merge::queue::{QueueSubmission, format_blocker, submit_to_queue};
use crate::service::workspace::batch::{BatchFailures, BatchOperation};

define_error_codes! {
    /// The result of a merge failed its check, so the target branch did not move.
    MERGE_CHECK_FAILED: Failed,
}

const MAX_LISTED_AGENT_COUNT: usize = 10;

/// The progress of a batch of merges.
pub enum MergeEvent<'a> {
    /// A workspace with commits to merge is submitted to the queue.
    Submitted(&'a MergePlan),
    /// The queue reports progress for a workspace.
    Queue(&'a MergePlan, QueueEvent<'a>),
    /// A workspace was merged. `commit` is `None` if the target already had its changes.
    Merged { plan: &'a MergePlan, commit: Option<&'a CommitId> },
    /// A workspace was not merged, and the queue continues with the next one.
    Failed(&'a Diagnostic),
}

/// Decides whether to keep a merge that would conflict in the given paths, in the checkout at the given path. Nothing
/// is changed or locked yet.
pub type ConflictCallback<'a> = &'a dyn Fn(&MergePlan, &[PathBuf], &Path) -> Result<ConflictPolicy>;

/// The results of a batch of merges.
#[derive(Serialize)]
pub struct MergeWorkspacesResponse {
    /// One entry for each workspace that was merged, or for which the queue reached an outcome.
    pub merges: Vec<MergeReport>,
    /// Set unless every workspace was merged. The merges in `merges` remain in effect.
    pub error: Option<Diagnostic>,
}

/// The result for one workspace.
#[derive(Serialize)]
pub struct MergeReport {
    pub name: Name,
    pub branch: Branch,
    #[serde(rename = "into")]
    pub target: Branch,
    /// The new tip of the target, if it moved.
    pub commit: Option<CommitId>,
    /// `None` for a direct merge.
    #[serde(flatten)]
    pub queue: Option<QueueReport>,
}

/// The outcome of the merge queue for one workspace.
#[derive(Serialize)]
pub struct QueueReport {
    #[serde(rename = "result")]
    pub status: QueueStatus,
    #[serde(rename = "files")]
    pub conflicting_files: Vec<String>,
    /// The end of a failed check's output, or the reason why the merge is blocked.
    pub detail: Option<String>,
}

/// The variant of a [`QueueOutcome`].
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueueStatus {
    #[serde(rename = "landed")]
    Merged,
    #[serde(rename = "already-landed")]
    AlreadyMerged,
    Conflict,
    CheckFailed,
    Blocked,
}

impl MergeReport {
    fn new(plan: &MergePlan, commit: Option<CommitId>, queue: Option<QueueReport>) -> Self {
        Self {
            name: plan.workspace.name.clone(),
            branch: plan.branch.clone(),
            target: plan.target.clone(),
            commit,
            queue,
        }
    }

    fn from_queue_outcome(plan: &MergePlan, outcome: &QueueOutcome) -> Self {
        let from_status = |status| QueueReport { status, conflicting_files: Vec::new(), detail: None };
        let queue_report = match outcome {
            QueueOutcome::Merged(_) => from_status(QueueStatus::Merged),
            QueueOutcome::AlreadyMerged => from_status(QueueStatus::AlreadyMerged),
            QueueOutcome::Conflict(paths) => QueueReport {
                conflicting_files: paths.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
                ..from_status(QueueStatus::Conflict)
            },
            QueueOutcome::CheckFailed(report) => QueueReport {
                detail: Some(report.format_output_with_summary()),
                ..from_status(QueueStatus::CheckFailed)
            },
            QueueOutcome::HookRejected(rejection) => {
                QueueReport { detail: Some(rejection.message.clone()), ..from_status(QueueStatus::CheckFailed) }
            }
            QueueOutcome::Blocked(blocker) => {
                QueueReport { detail: Some(format_blocker(blocker)), ..from_status(QueueStatus::Blocked) }
            }
        };
        let commit = if let QueueOutcome::Merged(commit) = outcome { Some(commit.clone()) } else { None };
        Self::new(plan, commit, Some(queue_report))
    }
}

/// Performs the merges of `batch`.
///
/// Direct merges stop at the first failure, and a conflict is aborted unless `on_conflict` keeps it. With a check, a
/// failure does not stop the remaining workspaces.
pub fn execute_merges(
    context: &RequestContext,
    batch: &MergeBatch,
    on_conflict: Option<ConflictCallback>,
    on_event: &mut dyn FnMut(MergeEvent),
) -> Result<MergeWorkspacesResponse> {
    let mut runner = BatchRunner { app: context.get_app()?, on_event, reports: Vec::new() };
    let result = match &batch.check {
        Some(check) => runner.run_queue(&batch.plans, check),
        None => batch.plans.iter().try_for_each(|plan| runner.merge_directly(plan, on_conflict)),
    };
    Ok(MergeWorkspacesResponse { merges: runner.reports, error: result.err().as_ref().map(Diagnostic::from_error) })
}

/// Merges the workspaces of one batch, and accumulates their reports.
struct BatchRunner<'a> {
    app: &'a AppContext,
    on_event: &'a mut dyn FnMut(MergeEvent),
    reports: Vec<MergeReport>,
}

impl BatchRunner<'_> {
    fn merge_directly(&mut self, plan: &MergePlan, on_conflict: Option<ConflictCallback>) -> Result<()> {
        let mut policy = ConflictPolicy::Abort;
        let mut outcome = execute_merge(self.app, plan, policy)?;
        if let DirectOutcome::Conflicts { paths, target_checkout_path: Some(checkout_path) } = &outcome
            && let Some(select_policy) = on_conflict
        {
            policy = select_policy(plan, paths, checkout_path)?;
            if policy == ConflictPolicy::Keep {
                outcome = execute_merge(self.app, plan, policy)?;
            }
        }
        let commit = match outcome {
            DirectOutcome::Merged(commit) => Some(commit),
            DirectOutcome::AlreadyMerged => None,
            DirectOutcome::Conflicts { paths, target_checkout_path } => {
                let kept_in = target_checkout_path.as_deref().filter(|_| policy == ConflictPolicy::Keep);
                return Err(build_conflict_error(plan, &paths, kept_in).into());
            }
            DirectOutcome::NeedsQueue => {
                let outcome = self.submit_plan(plan, None)?.outcome;
                convert_queue_outcome(self.app, plan, outcome)?
            }
        };
        (self.on_event)(MergeEvent::Merged { plan, commit: commit.as_ref() });
        self.reports.push(MergeReport::new(plan, commit, None));
        Ok(())
    }

    fn run_queue(&mut self, plans: &[MergePlan], check: &MergeCheckOptions) -> Result<()> {
        let mut failures = BatchFailures::new(BatchOperation::Merge, plans.len());
        for plan in plans {
            if let Err(error) = self.merge_with_check(plan, check) {
                let failure = failures.record_failure(&plan.workspace, error)?;
                (self.on_event)(MergeEvent::Failed(&failure));
            }
        }
        failures.ensure_no_failures()
    }

    /// Submits one workspace to the queue, and fails unless the target has its changes afterwards.
    fn merge_with_check(&mut self, plan: &MergePlan, check: &MergeCheckOptions) -> Result<()> {
        if plan.commit_count > 0 {
            (self.on_event)(MergeEvent::Submitted(plan));
        }
        let QueueSubmission { outcome, notified_agents } = self.submit_plan(plan, Some(check))?;
        self.reports.push(MergeReport::from_queue_outcome(plan, &outcome));
        match convert_queue_outcome(self.app, plan, outcome) {
            Ok(commit) => {
                (self.on_event)(MergeEvent::Merged { plan, commit: commit.as_ref() });
                Ok(())
            }
            Err(mut error) => {
                if !notified_agents.is_empty() {
                    let quoted_names: Vec<String> = notified_agents.iter().map(|name| format!("`{name}`")).collect();
                    error.message += &format!(" (mailed to {})", format_list(&quoted_names, MAX_LISTED_AGENT_COUNT));
                }
                Err(error.into())
            }
        }
    }

    fn submit_plan(&mut self, plan: &MergePlan, check: Option<&MergeCheckOptions>) -> Result<QueueSubmission> {
        let options = QueueOptions {
            check: check.map_or(QueueCheck::Skip, |check| {
                check.command.clone().map_or(QueueCheck::Script, QueueCheck::Command)
            }),
            check_timeout: check.and_then(|check| check.timeout),
            should_notify_agents: check.is_some_and(|check| check.should_notify_agents),
            approved_head: Some(plan.head.clone()),
            approved_target: Some(plan.target.clone()),
            verification: plan.verification,
            merge_message: None,
        };
        let request = QueueRequest {
            workspace: &plan.workspace,
            method: &plan.method,
            options: &options,
            pre_merge_callback: None,
        };
        submit_to_queue(self.app, request, &mut |event| (self.on_event)(MergeEvent::Queue(plan, event)))
    }
}

/// Returns the new tip of the target, `None` if it already had the changes, or the reason why it lacks them.
fn convert_queue_outcome(
    app: &AppContext,
    plan: &MergePlan,
    outcome: QueueOutcome,
) -> Result<Option<CommitId>, Diagnostic> {
    match outcome {
        QueueOutcome::Merged(commit) => Ok(Some(commit)),
        QueueOutcome::AlreadyMerged => Ok(None),
        QueueOutcome::Conflict(paths) => Err(build_conflict_error(plan, &paths, None)),
        QueueOutcome::CheckFailed(report) => Err(build_check_failed_error(app, plan, &report)),
        QueueOutcome::HookRejected(error) | QueueOutcome::Blocked(error) => Err(error),
    }
}

fn build_check_failed_error(app: &AppContext, plan: &MergePlan, report: &CheckReport) -> Diagnostic {
    let MergePlan { workspace, branch, target, .. } = plan;
    let message = format!("`{branch}` was not merged: on top of `{target}`, the check {}", report.run.describe_state());
    let mut hint = format!("read the output with `inspan workspace logs {} check`", workspace.name);
    let is_behind_target = workspace.project.open_git(app).and_then(|git| plan.is_behind_target(&git));
    if is_behind_target.unwrap_or(true) {
        hint += &format!(", and update the workspace with `{}`", format_target_sync_command(workspace));
    }
    Diagnostic::new(MERGE_CHECK_FAILED, message).with_hint(hint)
}
