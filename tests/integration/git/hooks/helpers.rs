//! Setup and assertions that the hook tests share.

use std::path::Path;

use crate::support::*;

pub const NOT_APPROVED: &str = "GIT_PROGRAM_NOT_APPROVED";
pub const REJECTED: &str = "GIT_HOOK_REJECTED";
/// A hook that rejects a staged line that starts with `SECRET`.
pub const SCAN_SCRIPT: &str = "! git diff --cached | grep '^+SECRET'";

/// Returns a script that appends `label` to `~/runs`.
pub fn format_logging_script(label: &str) -> String {
    format!("echo {label} >> \"$HOME/runs\"")
}

/// Deletes `~/runs`, and returns its lines.
pub fn take_runs(env: &TestEnvironment) -> Vec<String> {
    env.run_shell(&env.home, "touch runs; cat runs; rm runs").lines().map(Into::into).collect()
}

/// Writes `content` to the file `work` in `directory`, and commits its workspace with `--json`.
pub fn commit_work(env: &TestEnvironment, directory: &Path, content: &str) -> CommandResult {
    write_file(directory.join("work"), format!("{content}\n"));
    env.run_inspan_in(directory, "--json workspace commit -m Work")
}

/// Asserts that [`commit_work`] is refused with `error_code`, and creates no commit.
#[track_caller]
pub fn assert_commit_refused(
    env: &TestEnvironment,
    directory: &Path,
    content: &str,
    error_code: &str,
) -> CommandResult {
    let head = env.run_git_in(directory, ["rev-parse", "HEAD"]);
    let result = commit_work(env, directory, content).assert_exit_code(3).assert_error_code(error_code);
    assert_eq!(env.run_git_in(directory, ["rev-parse", "HEAD"]), head);
    result
}

/// Commits everything in `directory` without running a hook.
pub fn commit_without_hooks(env: &TestEnvironment, directory: &Path) {
    env.run_shell(directory, "git add --all; git -c core.hooksPath=/dev/null commit -qm Change");
}
