//! Merges a pull request through its forge, if its head is a commit that was seen to pass.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::{format_excerpt, format_list};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::forge::types::{
    ChecksState, ForgeKind, ForgeMergeMethod, ForgeMergeOutcome, ForgeMergeRequest, PullRequestState,
    PullRequestStatus, ReviewState,
};
use crate::git::Git;
use crate::git::hooks::report_warning;
use crate::git::refs::CommitId;
use crate::git::transport::Direction;
use crate::pull_request::record::{MergeAttempt, PullRequestRecord, RequestedMerge};
use crate::pull_request::refresh::{refresh_pull_request, refresh_workspaces};
use crate::pull_request::stack::{fetch_forge_merges, find_parent_workspace, list_stack};
use crate::pull_request::target::PullRequestTarget;
use crate::workspace::Workspace;
use crate::workspace::base::follow::reload_with_current_base;

define_error_codes! {
    /// The checks of a pull request have failed, or have not finished.
    PULL_REQUEST_CHECKS_NOT_PASSED: Refused,
    /// A pull request is stacked on an unmerged workspace, or has not been synced and retargeted since that was merged.
    PULL_REQUEST_STACKED: Refused,
    /// A workspace and its pull request have different commits.
    PULL_REQUEST_HEAD_DIFFERS: Refused,
    /// A pull request is closed or a draft, so it cannot be merged.
    PULL_REQUEST_NOT_OPEN: Refused,
    /// A reviewer has requested changes, or the forge's rules do not allow the merge.
    PULL_REQUEST_MERGE_REFUSED: Refused,
    /// The forge merges only a pull request that has all commits of its base.
    PULL_REQUEST_BEHIND_BASE: Refused,
}

const MIN_RETRY_INTERVAL: Duration = Duration::from_secs(2);
const MAX_RETRY_INTERVAL: Duration = Duration::from_mins(15);
const MAX_REASON_LENGTH: usize = 500;
const MAX_LISTED_CHECK_COUNT: usize = 5;

/// How a pull request is merged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PullRequestMergeOptions {
    /// `None` selects a method that the repository allows.
    pub method: Option<ForgeMergeMethod>,
    /// Merges it later if the checks or the reviews are not complete.
    pub is_automatic: bool,
    /// The only commit that may be merged.
    pub expected_commit: Option<CommitId>,
}

/// The result of [`merge_pull_request`].
#[derive(Debug)]
pub enum PullRequestMergeOutcome {
    /// It is merged, by this call or earlier.
    Merged,
    /// The forge or the watchdog will merge it.
    Scheduled,
    Refused(Diagnostic),
}

/// Asks the forge for the pull request of `workspace`, and merges it if inspan's and the forge's rules allow that.
pub fn merge_pull_request(
    app: &AppContext,
    workspace: &Workspace,
    options: &PullRequestMergeOptions,
) -> Result<PullRequestMergeOutcome> {
    let (_workspace_lock, workspace) = workspace.lock_and_reload(app)?;
    let stack = list_stack(app, &workspace)?;
    refresh_workspaces(app, &stack[1..])?;
    let record = refresh_pull_request(app, &workspace)?;
    if record.status.state == PullRequestState::Merged {
        return Ok(PullRequestMergeOutcome::Merged);
    }
    let git = &workspace.project.open_git(app)?;
    fetch_forge_merges(app, git, &stack)?;
    let workspace = &reload_with_current_base(app, &workspace)?;
    let candidate = MergeCandidate { app, git, workspace, record: &record };
    if let Some(refusal) = candidate.find_permanent_refusal(options.expected_commit.as_ref())? {
        return Ok(PullRequestMergeOutcome::Refused(refusal));
    }
    let status = &record.status;
    let store_request = || {
        let request = RequestedMerge { commit: status.head_commit.clone(), method: options.method, last_attempt: None };
        record.store_requested_merge(app, Some(request)).map(|_| PullRequestMergeOutcome::Scheduled)
    };
    if let Some(refusal) = candidate.find_verdict_refusal() {
        if !options.is_automatic || status.checks == ChecksState::Failed {
            return Ok(PullRequestMergeOutcome::Refused(refusal));
        }
        // A forge would wait only for the checks that it requires.
        return store_request();
    }
    let request = ForgeMergeRequest {
        number: status.number,
        expected_head: status.head_commit.clone(),
        method: options.method,
        // The automatic merge of the other forges would also take a later commit.
        is_automatic: options.is_automatic && record.location.kind == ForgeKind::GitLab,
    };
    let (new_status, outcome) = match record.open_forge()?.merge_pull_request(&request) {
        Ok(ForgeMergeOutcome::Merged) => {
            (PullRequestStatus { state: PullRequestState::Merged, ..status.clone() }, PullRequestMergeOutcome::Merged)
        }
        Ok(ForgeMergeOutcome::Scheduled) => {
            (PullRequestStatus { is_merge_scheduled: true, ..status.clone() }, PullRequestMergeOutcome::Scheduled)
        }
        // The forge can have merged it although the answer was lost.
        Err(_) if refresh_pull_request(app, workspace).is_ok_and(|it| it.status.state == PullRequestState::Merged) => {
            return Ok(PullRequestMergeOutcome::Merged);
        }
        Ok(ForgeMergeOutcome::HeadChanged) => {
            return Ok(PullRequestMergeOutcome::Refused(candidate.build_head_error()));
        }
        Ok(ForgeMergeOutcome::BehindBase) => {
            return Ok(PullRequestMergeOutcome::Refused(candidate.build_behind_base_error()));
        }
        Ok(ForgeMergeOutcome::Refused { reason }) => {
            let refusal = candidate.build_forge_refusal(&reason);
            if !options.is_automatic || status.has_conflicts {
                return Ok(PullRequestMergeOutcome::Refused(refusal));
            }
            if record.requested_merge.is_none() {
                report_warning(&refusal);
            }
            return store_request();
        }
        Err(error) => return Err(error),
    };
    record.store_status(app, new_status, Time::now())?.store_requested_merge(app, None)?;
    Ok(outcome)
}

/// Performs the merge that `pr merge --auto` has stored, if `record` may now allow it. Returns `None` if it does not.
///
/// While the status stays the same, the attempts back off, because each costs several requests.
pub fn complete_requested_merge(
    app: &AppContext,
    workspace: &Workspace,
    record: &PullRequestRecord,
) -> Result<Option<PullRequestMergeOutcome>> {
    let (Some(request), Some(status)) = (&record.requested_merge, record.get_known_status()) else { return Ok(None) };
    let last_attempt = request.last_attempt.as_ref().filter(|attempt| attempt.status == *status);
    let is_due = last_attempt.is_none_or(|attempt| {
        let delay = (MIN_RETRY_INTERVAL * (1 << attempt.repeat_count.min(16))).min(MAX_RETRY_INTERVAL);
        Time::now().get_duration_since(attempt.attempted_at) >= delay
    });
    let is_ready = matches!(status.checks, ChecksState::Passed | ChecksState::None)
        && status.review != ReviewState::ChangesRequested;
    if !is_ready || !is_due {
        return Ok(None);
    }
    let expected_commit = Some(request.commit.clone());
    let options = PullRequestMergeOptions { method: request.method, is_automatic: true, expected_commit };
    let outcome = merge_pull_request(app, workspace, &options)?;
    let repeat_count = last_attempt.map_or(0, |attempt| attempt.repeat_count.saturating_add(1));
    record
        .store_merge_attempt(app, MergeAttempt { status: status.clone(), attempted_at: Time::now(), repeat_count })?;
    Ok(Some(outcome))
}

/// A pull request whose status the forge has just reported.
struct MergeCandidate<'a> {
    app: &'a AppContext,
    git: &'a Git,
    workspace: &'a Workspace,
    record: &'a PullRequestRecord,
}

impl MergeCandidate<'_> {
    /// Returns a reason to refuse that no check or review can remove.
    fn find_permanent_refusal(&self, expected_commit: Option<&CommitId>) -> Result<Option<Diagnostic>> {
        let PullRequestStatus { number, state, head_commit, .. } = &self.record.status;
        if *state != PullRequestState::Open {
            let (description, action) = if *state == PullRequestState::Draft {
                ("a draft", "mark it as ready")
            } else {
                ("closed", "reopen it")
            };
            let refusal = Diagnostic::new(PULL_REQUEST_NOT_OPEN, format!("pull request #{number} is {description}"));
            return Ok(Some(refusal.with_hint(format!("{action} at {}", self.format_url()))));
        }
        if expected_commit.is_some_and(|expected| expected != head_commit) {
            return Ok(Some(self.build_head_error()));
        }
        match self.find_head_refusal()? {
            None => self.find_stack_refusal(),
            refusal => Ok(refusal),
        }
    }

    /// Refuses if the workspace has commits that the pull request lacks, or if nothing has checked somebody else's.
    fn find_head_refusal(&self) -> Result<Option<Diagnostic>> {
        let Self { git, workspace, record, .. } = *self;
        let PullRequestStatus { number, head_commit, checks, .. } = &record.status;
        let head = match workspace.open_checkout(git) {
            Ok(checkout) => checkout.resolve_commit("HEAD")?,
            Err(_) => git.resolve_commit(&workspace.require_branch_info()?.branch.to_ref_name())?,
        };
        let head = match head {
            Some(head) if head == *head_commit => return Ok(None),
            Some(head) => head,
            None => return Ok(Some(self.build_head_error())),
        };
        let name = &workspace.name;
        if git.fetch_if_missing(&record.remote, Direction::Fetch, head_commit.as_str(), head_commit).is_err() {
            return Ok(Some(self.build_head_error()));
        }
        if !git.is_ancestor(&head, head_commit)? {
            let message = format!("workspace `{name}` has commits that pull request #{number} lacks");
            let hint = format!("push them with `inspan workspace push {name}`");
            return Ok(Some(Diagnostic::new(PULL_REQUEST_HEAD_DIFFERS, message).with_hint(hint)));
        }
        if *checks != ChecksState::Passed {
            return Ok(Some(self.build_head_error()));
        }
        let message = format!("pull request #{number} also has commits that workspace `{name}` lacks");
        report_warning(&Diagnostic::new(PULL_REQUEST_HEAD_DIFFERS, message));
        Ok(None)
    }

    fn find_stack_refusal(&self) -> Result<Option<Diagnostic>> {
        let Self { app, git, workspace, record } = *self;
        let PullRequestStatus { number, base, head_commit, .. } = &record.status;
        let name = &workspace.name;
        let refuse = |message, hint: String| Ok(Some(Diagnostic::new(PULL_REQUEST_STACKED, message).with_hint(hint)));
        if let Some(Workspace { name: parent, .. }) = find_parent_workspace(app, workspace)? {
            let message = format!("pull request #{number} is stacked on `{parent}`, which is not merged");
            return refuse(message, format!("merge that first with `inspan pr merge {parent}`"));
        }
        let hint = format!("run `inspan workspace sync {name} && inspan workspace push {name}`");
        let refs = git.read_refs()?;
        let target = PullRequestTarget::resolve_for_workspace(app, git, &refs, workspace)?.base;
        if *base != target.branch {
            let message =
                format!("pull request #{number} goes to `{base}`, but workspace `{name}` is based on `{target}`");
            let is_chosen_by_person = record.requested_base == target.branch;
            let onto_hint = format!("run `inspan workspace sync {name} --onto {}`", record.get_remote_base());
            return refuse(message, if is_chosen_by_person { onto_hint } else { hint });
        }
        // The forge can retarget a pull request by itself, which then still has the commits of the squashed parent.
        let workspace_base = &workspace.require_branch_info()?.base;
        if let Some(base_tip) = refs.get_commit(&target.to_tracking_ref())
            && workspace_base.find_unsynced_fork_point(git, base_tip, head_commit)?.is_some()
        {
            return refuse(format!("pull request #{number} still has commits that `{target}` has replaced"), hint);
        }
        Ok(None)
    }

    /// Refuses unless the checks have passed or do not exist, and no reviewer has requested changes.
    fn find_verdict_refusal(&self) -> Option<Diagnostic> {
        let PullRequestStatus { number, checks, review, failed_checks, .. } = &self.record.status;
        let name = &self.workspace.name;
        let (code, message, hint) = match checks {
            ChecksState::Failed => {
                let names: Vec<String> = failed_checks.iter().map(|check| format_excerpt(&check.name, 80)).collect();
                let names = format_list(&names, MAX_LISTED_CHECK_COUNT);
                let message = format!("the checks of pull request #{number} have failed: {names}");
                (PULL_REQUEST_CHECKS_NOT_PASSED, message, format!("see them at {}", self.format_url()))
            }
            ChecksState::Pending => (
                PULL_REQUEST_CHECKS_NOT_PASSED,
                format!("the checks of pull request #{number} have not finished"),
                format!("wait with `inspan pr wait {name} --until checks`, or add `--auto`"),
            ),
            _ if *review == ReviewState::ChangesRequested => (
                PULL_REQUEST_MERGE_REFUSED,
                format!("a reviewer has requested changes to pull request #{number}"),
                format!("see them at {}", self.format_url()),
            ),
            ChecksState::Passed | ChecksState::None => return None,
        };
        Some(Diagnostic::new(code, message).with_hint(hint))
    }

    fn build_head_error(&self) -> Diagnostic {
        let (name, number) = (&self.workspace.name, self.record.status.number);
        let message = format!("pull request #{number} has commits that workspace `{name}` has not pushed");
        Diagnostic::new(PULL_REQUEST_HEAD_DIFFERS, message)
            .with_hint(format!("bring them in with `inspan workspace sync {name}`, and review them"))
    }

    fn build_behind_base_error(&self) -> Diagnostic {
        let (name, PullRequestStatus { number, base, .. }) = (&self.workspace.name, &self.record.status);
        Diagnostic::new(PULL_REQUEST_BEHIND_BASE, format!("pull request #{number} must have all commits of `{base}`"))
            .with_hint(format!("run `inspan workspace sync {name} && inspan workspace push {name}`"))
    }

    fn build_forge_refusal(&self, reason: &str) -> Diagnostic {
        let (name, status) = (&self.workspace.name, &self.record.status);
        let reason = format_excerpt(reason, MAX_REASON_LENGTH);
        let message = format!("the forge refuses to merge pull request #{}: {reason}", status.number);
        Diagnostic::new(PULL_REQUEST_MERGE_REFUSED, message).with_hint(if status.has_conflicts {
            format!("resolve its conflicts with `inspan workspace sync {name} --keep-conflicts`, then push")
        } else {
            format!("see what it needs at {}", self.format_url())
        })
    }

    fn format_url(&self) -> String {
        self.record.to_summary(&self.workspace.name).url
    }
}
