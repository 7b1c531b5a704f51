//! The process that git starts in place of a hook. It runs the hooks that are approved at that moment.

use std::ffi::OsString;
use std::path::Path;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::git::Git;
use crate::git::hooks::event::HookEvent;
use crate::git::hooks::session::{HookReport, append_report, open_session_handle};

define_error_codes! {
    /// Another process switched a checkout to another branch during the operation.
    GIT_HEAD_MOVED: Refused,
}

/// Runs the hooks for which git called `wrapper`, with `args` and `stdin`. An error rejects git's operation.
pub fn run_hook_proxy(wrapper: &Path, args: &[OsString], stdin: &[u8]) -> Result<()> {
    let (directory, name) = wrapper.parent().zip(wrapper.file_name()).context("the wrapper's path has no directory")?;
    let event: HookEvent = name.to_string_lossy().parse().with_context(|| format!("{} is no hook", name.display()))?;
    let can_reject = match event {
        HookEvent::ReferenceTransaction => {
            args.first().is_some_and(|state| state == "preparing" || state == "prepared")
        }
        _ => event.can_reject(),
    };
    let run_hooks = || {
        let git = open_session_handle(directory)?;
        // In this state git holds the lock of `HEAD`, so the branch cannot change before the update.
        if event == HookEvent::ReferenceTransaction
            && args.first().is_some_and(|state| state == "prepared")
            && updates_head(stdin)
        {
            ensure_expected_branch(&git)?;
        }
        let selection = git.select_hooks(event)?;
        for warning in selection.warnings {
            append_report(directory, &HookReport::Warning(warning))?;
        }
        for hook in &selection.runnable_hooks {
            match git.execute_hook(hook, event, args, stdin) {
                Err(error) if !can_reject => {
                    append_report(directory, &HookReport::Warning(Diagnostic::from_error(&error)))?
                }
                result => result?,
            }
        }
        anyhow::Ok(())
    };
    match run_hooks() {
        Ok(()) => Ok(()),
        Err(error) if can_reject => {
            append_report(directory, &HookReport::Failure(Diagnostic::from_error(&error))).and(Err(error))
        }
        Err(error) => append_report(directory, &HookReport::Warning(Diagnostic::from_error(&error))),
    }
}

/// Returns whether the ref `updates` of a transaction move a branch or `HEAD`, or begin a merge.
///
/// git cannot abort a merge that fails in another transaction, such as that of `AUTO_MERGE`.
fn updates_head(updates: &[u8]) -> bool {
    let updates = String::from_utf8_lossy(updates);
    let mut ref_names = updates.lines().filter_map(|line| line.rsplit(' ').next());
    ref_names.any(|name| matches!(name, "HEAD" | "ORIG_HEAD") || name.starts_with("refs/heads/"))
}

fn ensure_expected_branch(git: &Git) -> Result<()> {
    match &git.options.expected_branch {
        Some(branch) if git.get_current_branch()?.is_none_or(|current_branch| current_branch.as_str() != branch) => {
            let message =
                format!("{} was switched away from `{branch}` meanwhile", git.get_working_directory().display());
            Err(Diagnostic::new(GIT_HEAD_MOVED, message)
                .with_hint("check its branch, then run the command again")
                .into())
        }
        _ => Ok(()),
    }
}
