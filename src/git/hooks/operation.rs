//! Runs a git command with its hooks, and converts a hook's rejection to an error.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::common::error::{Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::git::guard::HOOKS_PATH_VARIABLE;
use crate::git::hooks::event::{GitOperation, HookEvent};
use crate::git::hooks::session::{HookReport, HookSession};
use crate::git::{GIT_COMMAND_TIMEOUT, Git};
use crate::process::Command;
use crate::process::interrupt::install_interrupt_guard;

static WARNING_HANDLER: OnceLock<fn(&Diagnostic)> = OnceLock::new();

/// Sets the function that receives a warning for each hook that was skipped, or that failed after its operation.
pub fn set_warning_handler(handler: fn(&Diagnostic)) {
    WARNING_HANDLER.get_or_init(|| handler);
}

/// Passes `warning` to the front end's handler.
pub fn report_warning(warning: &Diagnostic) {
    log::warn!("{warning}");
    if let Some(handler) = WARNING_HANDLER.get() {
        handler(warning);
    }
}

impl Git {
    /// Runs `command`, which [`Self::build_command`] built and which performs `operation`, with its hooks.
    ///
    /// It fails with `GIT_PROGRAM_NOT_APPROVED`, `GIT_HOOK_REJECTED` or `GIT_HEAD_MOVED`, also after git has started. A
    /// merge or a rebase can then be paused.
    pub fn run_operation(&self, operation: GitOperation, command: Command) -> Result<()> {
        self.install_ignored_hooks()?;
        self.ensure_operation_approved(operation)?;
        // The operation can check out hooks that do not exist yet.
        let can_add_hooks = !matches!(operation, GitOperation::Commit | GitOperation::UpdateRef | GitOperation::Push)
            && !self.list_relative_hooks_directories()?.is_empty();
        let mut events = Vec::new();
        for event in operation.list_events() {
            let guards_head = event == HookEvent::ReferenceTransaction && self.options.expected_branch.is_some();
            if can_add_hooks || guards_head || !self.list_hooks(event)?.is_empty() {
                events.push(event);
            }
        }
        if !events.is_empty() {
            self.run_with_hooks(&events, command)
        } else if operation.creates_commits() && self.should_sign_commits() {
            command.with_terminal_access().run_checked()
        } else {
            command.run_checked()
        }
    }

    /// Runs the hooks of `event` with `args`, as git would. Only a hook that can reject an operation causes an error.
    pub fn run_hook(&self, event: HookEvent, args: &[&str]) -> Result<()> {
        match self.try_run_hook(event, args) {
            Err(error) if !event.can_reject() && get_error_code(&error) != INTERRUPTED => {
                report_warning(&Diagnostic::from_error(&error));
                Ok(())
            }
            result => result,
        }
    }

    fn try_run_hook(&self, event: HookEvent, args: &[&str]) -> Result<()> {
        self.install_ignored_hooks()?;
        let selection = self.select_hooks(event)?;
        if selection.runnable_hooks.is_empty() {
            selection.warnings.iter().for_each(report_warning);
            return Ok(());
        }
        let mut command = self.build_command(["hook", "run", &event.to_string(), "--"]).with_args(args);
        if GitOperation::Commit.list_events().contains(&event) || event == HookEvent::PreMergeCommit {
            command = command
                .with_env_variable("GIT_INDEX_FILE", self.git_dir.join("index"))
                .with_env_variable("GIT_EDITOR", ":");
        }
        self.run_with_hooks(&[event], command)
    }

    fn run_with_hooks(&self, events: &[HookEvent], command: Command) -> Result<()> {
        // With the guard, a signal also terminates the hook, and the session is deleted.
        let _interrupt_guard = install_interrupt_guard()?;
        let session = HookSession::create_for_events(self, events)?;
        let total_hook_timeout =
            self.policy.hook_timeout.unwrap_or(GIT_COMMAND_TIMEOUT).saturating_mul(events.len() as u32);
        let output = command
            .with_env_variable(HOOKS_PATH_VARIABLE, session.get_path())
            .with_timeout(GIT_COMMAND_TIMEOUT + total_hook_timeout)
            .with_terminal_access()
            .capture_output()?;
        let mut reported_messages = BTreeSet::new();
        for report in session.read_reports() {
            match report {
                HookReport::Failure(failure) if !output.status.success() => return Err(failure.into()),
                // git ignores the rejection of some ref updates, such as the deletion of `AUTO_MERGE`.
                HookReport::Failure(_) => {}
                HookReport::Warning(warning) if reported_messages.insert(warning.message.clone()) => {
                    report_warning(&warning)
                }
                HookReport::Warning(_) => {}
            }
        }
        output.require_success().map(drop)
    }
}
