//! The steps of `Pushing` and `UpdatingBranch`: bring a job's branch and its pull request up to date with each other.

use crate::board::{Card, dispatched};
use crate::common::error::{Context, Diagnostic, Result, get_error_code};
use crate::common::time::Time;
use crate::dispatch::job::PromptState;
use crate::dispatch::pull_request::decide::detect_pull_request_end;
use crate::dispatch::pull_request::stack::find_parent_commit;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::runner::StepRunner;
use crate::git::hooks::GIT_HOOK_REJECTED;
use crate::pull_request::lease::PUSH_REMOTE_DIVERGED;
use crate::pull_request::push::{PushOptions, push_workspace};
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::refresh_pull_request;
use crate::pull_request::sync::sync_with_remote;
use crate::service::pull_request::push::describe_card;

/// A job is escalated after this many branch updates with no push between them.
const MAX_UPDATE_COUNT: u32 = 5;

impl StepRunner<'_> {
    /// Pushes the checked commit, and opens or retargets its pull request.
    pub(super) fn push_work(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        let workspace = self.require_workspace()?;
        let progress = self.job.pull_request.get_or_insert_default();
        let superseded_number = progress.superseded_number;
        if progress.workspace.replace(workspace.id.clone()).as_ref() != Some(&workspace.id) {
            self.save_job()?;
        }
        // A person can merge or close the pull request while the agent works, and a push would then open another.
        let record = PullRequestRecord::find_for_workspace(self.app, &workspace.id)?
            .map(|_| refresh_pull_request(self.app, &workspace))
            .transpose()?
            .filter(|record| record.is_open() || Some(record.status.number) != superseded_number);
        if let Some(event) = record.as_ref().and_then(|record| detect_pull_request_end(&mut self.job, &record.status)) {
            return Ok(event);
        }
        if find_parent_commit(self.app, &self.job)? != self.job.pull_request.get_or_insert_default().parent_commit {
            return Ok(JobEvent::BranchOutdated("the card that it is stacked on has changed or was merged".into()));
        }

        let is_new = record.is_none();
        // A squash takes its subject from the title.
        let templated_title = settings.format_templated_message(card).filter(|_| is_new);
        let options = PushOptions {
            should_open_pull_request: is_new,
            title: templated_title.and_then(|message| message.lines().next().map(String::from)),
            expected_commit: self.job.checked_commit.clone(),
            ..PushOptions::default()
        };
        let report = match push_workspace(self.app, &workspace, Some(&describe_card(card)), &options) {
            Ok(report) => report,
            Err(error) if get_error_code(&error) == PUSH_REMOTE_DIVERGED => {
                return Ok(JobEvent::BranchOutdated("its remote branch has commits of someone else".into()));
            }
            Err(error) if get_error_code(&error) == GIT_HOOK_REJECTED => {
                return Ok(self.request_rework_for_rejection(&Diagnostic::from_error(&error)));
            }
            Err(error) => return Err(error),
        };
        let url = report.pr.context("the push opened no pull request")?.url;
        let progress = self.job.pull_request.get_or_insert_default();
        progress.pushed_at = Time::now();
        progress.update_count = 0;
        progress.rework_count_offset = self.job.rework_count;
        self.job.prompt_state = PromptState::default();
        Ok(JobEvent::WorkPushed(url))
    }

    /// Brings the remote branch and the current base into the workspace, and requests rework for a conflict.
    pub(super) fn update_branch(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        let reason = self.job.detail.clone();
        let progress = self.job.pull_request.get_or_insert_default();
        progress.update_count += 1;
        if progress.update_count > MAX_UPDATE_COUNT {
            return Ok(JobEvent::Escalated(format!("{reason}, after {MAX_UPDATE_COUNT} updates of its branch")));
        }
        dispatched::return_card_from_review(self.db, &card.id, &reason, &self.build_audit_context())?;
        let parent_commit = find_parent_commit(self.app, &self.job)?;
        let workspace = self.require_workspace()?;
        let options = settings.build_sync_options(card);
        let app = self.app;
        let sync_operation = || sync_with_remote(app, &workspace, &options);
        if let Some(event) = self.sync_or_request_rework(settings, &workspace, sync_operation)? {
            return Ok(event);
        }
        let progress = self.job.pull_request.get_or_insert_default();
        progress.parent_commit = parent_commit;
        progress.needs_base_update = false;
        let head = workspace.open_checkout(&self.project.open_git(self.app)?)?.resolve_commit("HEAD")?;
        Ok(if head == self.job.checked_commit { JobEvent::PushRequested } else { JobEvent::BranchUpdated })
    }
}
