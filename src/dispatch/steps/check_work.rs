//! The step of `Checking`: commits the agent's changes, runs the check, and decides whether the work may be merged.

use std::path::PathBuf;

use crate::agent::delivery::reply::get_last_reply;
use crate::board::gate::GateSource;
use crate::board::{Card, CardStatus, GateItem};
use crate::check::results;
use crate::check::results::CheckRecord;
use crate::common::error::{Context, Diagnostic, ErrorCode, Result, get_error_code};
use crate::common::text::{format_excerpt, format_list, format_path_list};
use crate::dispatch::commit_message::format_default_message;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::conflict_markers::list_files_with_conflict_markers;
use crate::dispatch::steps::runner::StepRunner;
use crate::dispatch::{decide, prompts};
use crate::forge::types::ChecksState;
use crate::git::Git;
use crate::git::hooks::{GIT_HOOK_REJECTED, Verification};
use crate::git::refs::CommitId;
use crate::git::submodule::report::{SUBMODULE_DIVERGED, SUBMODULE_NOT_UPDATED};
use crate::pull_request::stack::{fetch_forge_merges, list_stack};
use crate::service::board::check::{CardCheckOutcome, run_card_check};
use crate::service::board::evidence;
use crate::workspace::Workspace;
use crate::workspace::base::follow::reload_with_current_base;
use crate::workspace::changes::commit::{CommitOutcome, commit_all_changes};

/// A shell's exit statuses for a program that it cannot execute, or cannot find.
const EXEC_FAILURE_EXIT_STATUSES: [i32; 2] = [126, 127];
/// The errors of a commit that go back to the agent as rework.
const AGENT_CORRECTABLE_CODES: [ErrorCode; 3] = [GIT_HOOK_REJECTED, SUBMODULE_DIVERGED, SUBMODULE_NOT_UPDATED];
/// A hook can rewrite files without staging them. A second commit takes those changes.
const MAX_COMMIT_COUNT: usize = 2;

impl StepRunner<'_> {
    /// Commits the changes in the job's workspace, and checks the resulting commit.
    pub(super) fn commit_and_check(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        let mut workspace = self.require_workspace()?;
        let git = workspace.open_checkout(&self.project.open_git(self.app)?)?;
        if self.job.is_stacked() {
            // The parent can have been merged, and its branch deleted, while the agent worked.
            fetch_forge_merges(self.app, &git, &list_stack(self.app, &workspace)?)?;
            workspace = reload_with_current_base(self.app, &workspace)?;
        }
        if self.job.has_check_started {
            // Release 0.2.0 ran the check in the workspace. What an interrupted one left is not the agent's work.
            let changed_paths = list_changed_paths(&git)?;
            if !changed_paths.is_empty() {
                return Ok(self.request_rework_for_changed_files(&changed_paths));
            }
        }
        match self.commit_work(settings, card, &workspace, &git) {
            Ok(None) => self.verify_head_commit(settings, card, &workspace, &git),
            Ok(Some(event)) => Ok(event),
            Err(error) if AGENT_CORRECTABLE_CODES.contains(&get_error_code(&error)) => {
                Ok(self.request_rework_for_rejection(&Diagnostic::from_error(&error)))
            }
            Err(error) => Err(error),
        }
    }

    /// Commits all changes in `workspace`. Returns an event if the job cannot go on to its check.
    fn commit_work(
        &mut self,
        settings: &DispatchSettings,
        card: &Card,
        workspace: &Workspace,
        git: &Git,
    ) -> Result<Option<JobEvent>> {
        if let Some(rework_event) = self.conclude_conflicted_merge(settings, workspace, git)? {
            return Ok(Some(rework_event));
        }
        let message = settings.format_templated_message(card).unwrap_or_else(|| format_default_message(card));
        let mut changed_paths = Vec::new();
        for _ in 0..MAX_COMMIT_COUNT {
            let CommitOutcome { branch, commit, .. } =
                commit_all_changes(self.app, workspace, &message, Verification::Verify)?;
            if branch != workspace.require_branch_info()?.branch {
                return Ok(Some(JobEvent::Escalated(format!("its agent left the workspace's branch for `{branch}`"))));
            }
            changed_paths = if commit.is_some() { list_changed_paths(git)? } else { Vec::new() };
            if changed_paths.is_empty() {
                return Ok(None);
            }
        }
        let reason =
            format!("a git hook or another process changes {} after each commit", format_path_list(&changed_paths));
        Ok(Some(JobEvent::Escalated(reason)))
    }

    /// Commits the merge whose conflicts the agent was to resolve, if any. Requests rework if conflict markers remain.
    fn conclude_conflicted_merge(
        &mut self,
        settings: &DispatchSettings,
        workspace: &Workspace,
        git: &Git,
    ) -> Result<Option<JobEvent>> {
        let Some(conflicted_merge) = &self.job.conflicted_merge else { return Ok(None) };
        let _workspace_lock = workspace.lock_live(self.app)?;
        git.ensure_no_filters_in_checkout()?;
        git.stage_all_changes()?;
        let marked_files = list_files_with_conflict_markers(&git.with_submodules_guarded()?, conflicted_merge)?;
        if !marked_files.is_empty() {
            let reason = format!("conflict markers are left in {}", format_list(&marked_files, 5));
            let prompt = prompts::format_conflict_prompt(&self.find_base_name(settings)?, &marked_files);
            return Ok(Some(decide::request_rework(&mut self.job, reason, prompt)));
        }
        if git.find_paused_operation()? == Some("merge") {
            git.with_expected_branch(&workspace.require_branch_info()?.branch).commit_paused_merge()?;
        }
        self.job.conflicted_merge = None;
        Ok(None)
    }

    /// Verifies that the workspace's HEAD contains work and passes the check, and continues with the review or merge.
    fn verify_head_commit(
        &mut self,
        settings: &DispatchSettings,
        card: &Card,
        workspace: &Workspace,
        git: &Git,
    ) -> Result<JobEvent> {
        let head = git.resolve_commit("HEAD")?.context("the workspace's branch has no commits")?;
        let base_tips = workspace.require_branch_info()?.list_base_tips(&git.read_refs()?);
        anyhow::ensure!(!base_tips.is_empty(), "base `{}` no longer exists", settings.get_base_name());
        let unmerged_counts: Vec<usize> =
            base_tips.iter().map(|tip| git.count_unmerged_commits(tip, &head)).collect::<Result<_>>()?;
        // Work that the user has merged has no unmerged commits either, but it still counts as the card's own.
        self.job.is_task_complete =
            !unmerged_counts.contains(&0) || evidence::inspect_card_work(self.app, card, workspace, None)?.own;
        if !self.job.is_task_complete {
            let mut reason = String::from("its agent made no changes");
            if let Some(agent) = self.find_agent(&self.job.name)?
                && let Ok(reply) = get_last_reply(self.app, &agent)
            {
                reason += &format!("; it said: {}", format_excerpt(&reply, 300));
            }
            return Ok(JobEvent::Escalated(reason));
        }

        self.job.evidence.clear();
        if settings.checks_enabled {
            if let Some(failure_event) = self.run_job_check(settings, card, &head)? {
                return Ok(failure_event);
            }
            self.job.evidence.push(format!("check passed at {}", head.as_abbreviated()));
        } else {
            let audit_context = self.build_audit_context();
            evidence::record_card_commit(self.context, card, workspace, Some(head.clone()), &audit_context)?;
        }
        self.job.checked_commit = Some(head);
        if settings.reviewer.is_some() { self.begin_review() } else { self.accept_work(settings, card) }
    }

    /// Runs the check on `head`. Returns `None` if it passed, and otherwise the rework request or the escalation.
    fn run_job_check(&mut self, settings: &DispatchSettings, card: &Card, head: &CommitId) -> Result<Option<JobEvent>> {
        let command = settings.check_command.as_deref();
        let timeout = settings.limits.time_limit;
        let audit_context = self.build_audit_context();
        let check = match run_card_check(self.context, &card.id, command, timeout, &audit_context)? {
            CardCheckOutcome::Recorded(check) => check,
            CardCheckOutcome::ChangedFiles(paths) => return Ok(Some(self.request_rework_for_changed_files(&paths))),
        };
        anyhow::ensure!(check.commit == *head, "the branch moved from {head} to {} before its check", check.commit);
        Ok((check.exit_status != 0).then(|| self.handle_failed_check(settings, &check)))
    }

    fn handle_failed_check(&mut self, settings: &DispatchSettings, check: &CheckRecord) -> JobEvent {
        let mut reason = format!("the check failed with exit status {}", check.exit_status);
        if EXEC_FAILURE_EXIT_STATUSES.contains(&check.exit_status) {
            if let Some(program) = settings.find_missing_check_program() {
                return JobEvent::Escalated(format!("{reason}: `{program}` was not found"));
            }
            if let Some(last_line) = check.output.trim_end().lines().last() {
                reason += &format!(": {}", format_excerpt(last_line, 200));
            }
        }
        let prompt = prompts::format_check_failed_prompt(check);
        decide::request_rework(&mut self.job, reason, prompt)
    }

    fn request_rework_for_changed_files(&mut self, paths: &[PathBuf]) -> JobEvent {
        let changed_files = &Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        self.job.is_task_complete = false; // only the agent can decide which of the changes to keep
        let reason = format!("the check changed {}", format_list(changed_files, 5));
        let prompt = prompts::format_check_changed_files_prompt(changed_files);
        decide::request_rework(&mut self.job, reason, prompt)
    }

    /// Decides whether work that has passed its check and its review is pushed, merged or left in review.
    pub(super) fn accept_work(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        if settings.uses_pull_requests {
            self.job.pull_request.get_or_insert_default();
            return Ok(JobEvent::PushRequested);
        }
        if !settings.merge {
            return Ok(JobEvent::MergeSkipped(self.job.evidence.join("; ")));
        }
        Ok(self.find_merge_blocker(card)?.map_or(JobEvent::WorkAccepted, JobEvent::MergeSkipped))
    }

    /// Returns the reason, if any, that dispatch may not merge the checked commit.
    ///
    /// Dispatch never acknowledges a gate item or signs off a card on behalf of anyone.
    pub(super) fn find_merge_blocker(&self, card: &Card) -> Result<Option<String>> {
        if let Some(reviewer) = &card.reviewer {
            return Ok(Some(format!("not merged, as `{reviewer}` is to sign it off")));
        }
        let gate = evidence::resolve_card_gate(self.context, card, &CardStatus::Done)?;
        let commit = self.job.checked_commit.as_ref().context("the job has no checked commit")?;
        if gate.source == GateSource::BuiltIn {
            return Ok(None);
        }
        if let Some(item) = gate.items.iter().find(|item| !item.is_evidence()) {
            return Ok(Some(format!("not merged, as its gate asks for your word: {}", item.as_str())));
        }
        let pull_request = self.job.find_pull_request(self.app)?;
        if pull_request.is_none() && gate.items.iter().any(GateItem::needs_pull_request) {
            return Ok(Some("not merged, as its gate asks for a pull request".into()));
        }
        if gate.items.contains(&GateItem::PullRequestGreen)
            && pull_request.is_some_and(|record| record.status.checks != ChecksState::Passed)
        {
            return Ok(Some("not merged, as its gate asks for checks that passed, and the forge reports none".into()));
        }
        if gate.items.contains(&GateItem::CheckPassed)
            && results::find_latest_check(self.app, &self.project.id, commit)?
                .is_none_or(|check| check.exit_status != 0)
        {
            return Ok(Some("not merged, as its gate asks for a check that passed".into()));
        }
        Ok(None)
    }
}

fn list_changed_paths(git: &Git) -> Result<Vec<PathBuf>> {
    Ok(git.get_status()?.changes.into_iter().map(|change| change.path).collect())
}
