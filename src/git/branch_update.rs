//! Moves a branch, and the files of its checkout, with a compare-and-swap on the named ref.
//!
//! `git merge --ff-only` and `git reset` move whichever branch `HEAD` names by then. So git first locks the ref in a
//! transaction, then updates the files, and then commits the transaction.

use std::path::Path;

use nix::sys::stat::Mode;

use crate::common::error::{Context, Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::common::text::{quote_shell_path, quote_shell_word, read_text_file};
use crate::git::Git;
use crate::git::hooks::GitOperation;
use crate::git::refs::{Branch, CommitId};
use crate::git::status::{GIT_OPERATION_IN_PROGRESS, format_abort_hint};

/// The files in which a paused operation names the branch that it will update or return to, and that operation.
const PAUSED_BRANCH_FILES: [(&str, &str); 3] =
    [("rebase-merge/head-name", "rebase"), ("rebase-apply/head-name", "rebase"), ("BISECT_START", "bisect")];

/// An update of a branch from one commit to another.
#[derive(Clone, Copy)]
pub struct BranchUpdate<'a> {
    pub branch: &'a Branch,
    pub old_tip: &'a CommitId,
    pub new_tip: &'a CommitId,
    pub reflog_message: &'a str,
}

/// The result of a [`BranchUpdate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum BranchUpdateOutcome {
    Updated,
    /// Nothing was changed, because the branch has moved, or a checkout has switched to it or away from it.
    Outdated,
}

impl Git {
    /// Performs `update` in this checkout, which has the branch. Uncommitted changes in other files are kept.
    pub fn update_checked_out_branch(&self, update: BranchUpdate) -> Result<BranchUpdateOutcome> {
        let BranchUpdate { branch, old_tip, new_tip, .. } = update;
        let checkout = self.with_submodules_guarded()?;
        // `read-tree` takes a file whose timestamp has changed for an edited one. It reports any error itself.
        checkout.build_command(["update-index", "-q", "--ignore-submodules", "--refresh"]).capture_output()?;
        let ref_name = quote_shell_word(&branch.to_ref_name()).to_string();
        let locked_step = format!(
            r#"[ "$("$@" symbolic-ref --quiet HEAD)" = {ref_name} ] && "$@" read-tree -m -u {old_tip} {new_tip}"#
        );
        // `post-merge` hooks compare `ORIG_HEAD` with `HEAD`.
        let result = checkout.run_ref_transaction(update, &[format!("update ORIG_HEAD {old_tip}")], &locked_step);
        self.classify_result(update, result, || Ok(self.get_current_branch()?.as_ref() != Some(branch)))
    }

    /// Performs `update` for a branch that no checkout has.
    pub fn update_unused_branch(&self, update: BranchUpdate) -> Result<BranchUpdateOutcome> {
        let ref_name = quote_shell_word(&update.branch.to_ref_name()).to_string();
        let locked_step = format!(r#"[ -z "$("$@" for-each-ref --format='%(worktreepath)' {ref_name})" ]"#);
        let result = self.run_ref_transaction(update, &[], &locked_step);
        self.classify_result(update, result, || {
            Ok(self.list_worktrees()?.iter().any(|worktree| worktree.branch.as_ref() == Some(update.branch)))
        })
    }

    /// Fails if a checkout is rebasing or bisecting `branch`. git lists that checkout as detached, and an abort there
    /// would reset the branch.
    pub fn ensure_no_operation_on_branch(&self, branch: &Branch) -> Result<()> {
        for worktree in self.list_worktrees()?.iter().filter(|worktree| worktree.branch.is_none()) {
            let git_dir = self.find_worktree_git_dir(&worktree.path).unwrap_or_else(|| self.common_dir.clone());
            if let Some(command) = find_operation_on_branch(&git_dir, branch) {
                let message =
                    format!("{} is in the middle of a `git {command}` of `{branch}`", worktree.path.display());
                let hint = format_abort_hint(command, &worktree.path);
                return Err(Diagnostic::new(GIT_OPERATION_IN_PROGRESS, message).with_hint(hint).into());
            }
        }
        Ok(())
    }

    /// Aborts the git `command`, such as `merge`, that is in progress in this checkout.
    pub fn abort_paused_operation(&self, command: &str) -> Result<()> {
        self.with_submodules_guarded()?.build_command([command, "--abort"]).run_checked()
    }

    /// Locks the branch, runs the shell command `locked_step`, and commits the update if that succeeds.
    ///
    /// One child process does all of it, so that the ref and the files stay consistent if this process is killed.
    fn run_ref_transaction(&self, update: BranchUpdate, other_updates: &[String], locked_step: &str) -> Result<()> {
        let BranchUpdate { branch, old_tip, new_tip, reflog_message } = update;
        let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
        let fifo_path = directory.path().join("commands");
        nix::unistd::mkfifo(&fifo_path, Mode::S_IRUSR | Mode::S_IWUSR).context("cannot create a named pipe")?;
        let branch_update = format!("update {} {new_tip} {old_tip}", branch.to_ref_name());
        let commands = [&["start".into(), branch_update], other_updates, &["prepare".into()]].concat().join("\n");
        // git replies with one line to each of `start`, `prepare` and `commit`, and aborts at the end of its input.
        let script = format!(
            r#""$@" update-ref -m {message} --stdin <{fifo} | {{
                printf '%s\n' {commands} >&3 && read -r reply && read -r reply &&
                    {{ {locked_step}; }} </dev/null 3>&- &&
                    echo commit >&3 && read -r reply
            }} 3>{fifo}"#,
            message = quote_shell_word(reflog_message),
            fifo = quote_shell_path(&fifo_path),
            commands = quote_shell_word(&commands),
        );
        let command = self.build_checkout_command([]).wrap_in_shell_script(&script);
        self.run_operation(GitOperation::UpdateRef, command.with_label(format!("the update of `{branch}`")))
    }

    /// Distinguishes a failure that a concurrent change caused from any other.
    fn classify_result(
        &self,
        update: BranchUpdate,
        result: Result<()>,
        has_checkout_switched: impl FnOnce() -> Result<bool>,
    ) -> Result<BranchUpdateOutcome> {
        let Err(error) = result else { return Ok(BranchUpdateOutcome::Updated) };
        let is_outdated = get_error_code(&error) != INTERRUPTED
            && (self.resolve_commit(&update.branch.to_ref_name())?.as_ref() != Some(update.old_tip)
                || has_checkout_switched()?);
        if is_outdated { Ok(BranchUpdateOutcome::Outdated) } else { Err(error) }
    }
}

fn find_operation_on_branch(git_dir: &Path, branch: &Branch) -> Option<&'static str> {
    PAUSED_BRANCH_FILES.iter().find_map(|&(file, command)| {
        let content = read_text_file(&git_dir.join(file), 4096).ok()?;
        [branch.as_str(), &branch.to_ref_name()].contains(&content.trim_end()).then_some(command)
    })
}
