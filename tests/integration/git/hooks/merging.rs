//! The hooks of `workspace merge` and `workspace sync`.

use std::path::PathBuf;

use super::helpers::*;
use crate::support::*;

/// Each command, and the hook that can reject its commit.
const COMMANDS_AND_EVENTS: [(&str, &str); 8] = [
    ("merge a --yes", "pre-merge-commit"),
    ("merge a --yes", "commit-msg"),
    ("merge a --yes --check true", "pre-merge-commit"),
    ("merge a --yes --squash", "pre-commit"),
    ("merge a --yes --rebase", "pre-rebase"),
    ("sync a", "pre-merge-commit"),
    ("sync a --rebase", "pre-rebase"),
    ("sync a --rebase", "prepare-commit-msg"),
];

/// Creates the workspace `a`, and one commit each on it and on `main`.
fn create_diverged_workspace(env: &TestEnvironment) -> PathBuf {
    let directory = env.create_workspace("a", "");
    for (checkout, file) in [(&directory, "work"), (&env.repo, "other")] {
        write_file(checkout.join(file), "SECRET\n");
        commit_without_hooks(env, checkout);
    }
    directory
}

/// Returns the tips of the branches, and the status of the primary checkout and of `directory`.
fn read_repository_state(env: &TestEnvironment, directory: &std::path::Path) -> String {
    env.run_shell(directory, "git for-each-ref refs/heads; git status; git -C ~/shop status; git worktree list")
}

#[test]
fn workspace_merge_and_sync_with_unapproved_or_rejecting_hook_change_nothing() {
    for (command, event) in COMMANDS_AND_EVENTS {
        let env = TestEnvironment::new();
        let directory = create_diverged_workspace(&env);
        let script = format!("{}; echo not today; test -e ~/accept", format_logging_script(event));
        write_script(env.repo.join(".git/hooks").join(event), &script);
        let state = read_repository_state(&env, &directory);
        let line = format!("workspace {command}");

        let refusal = env.run_inspan(&line).assert_exit_code(3);
        refusal.assert_stderr_contains("inspan trust allow").assert_stderr_contains("--no-verify");
        assert_eq!(take_runs(&env), [""; 0]);
        env.run_successfully("trust allow --yes");
        env.run_inspan(&line).assert_exit_code(3).assert_stderr_contains("not today");
        assert_eq!(take_runs(&env), [event]);
        assert_eq!(read_repository_state(&env, &directory), state, "{command}");

        write_file(env.home.join("accept"), "");
        env.run_successfully(&line);
        assert_eq!(take_runs(&env), [event], "{command}");
    }
}

#[test]
fn workspace_merge_and_sync_with_no_verify_skip_unapproved_hook() {
    for (command, event) in COMMANDS_AND_EVENTS {
        let env = TestEnvironment::new();
        create_diverged_workspace(&env);
        write_script(env.repo.join(".git/hooks").join(event), &format!("{}; false", format_logging_script(event)));
        env.run_successfully(&format!("workspace {command} --no-verify"));
        assert_eq!(take_runs(&env), [""; 0], "{command}");
    }
}

#[test]
fn workspace_merge_with_husky_runs_its_hook_in_scratch_worktree() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".husky/pre-commit", SCAN_SCRIPT);
    env.run_shell(&env.repo, "husky");
    env.run_successfully("trust allow --yes");
    create_diverged_workspace(&env);
    for options in ["", "--check true"] {
        env.run_inspan(&format!("workspace merge a --yes --squash {options}"))
            .assert_exit_code(3)
            .assert_stderr_contains("+SECRET");
    }
    assert!(!env.repo.join("work").exists());
}

#[test]
fn workspace_sync_that_brings_in_unapproved_commit_msg_hook_is_undone() {
    let env = TestEnvironment::new();
    env.run_git("config core.hooksPath .githooks");
    env.run_successfully("trust allow --yes");
    let directory = create_diverged_workspace(&env);
    write_script(env.repo.join(".githooks/commit-msg"), &format_logging_script("commit-msg"));
    commit_without_hooks(&env, &env.repo);
    let state = read_repository_state(&env, &directory);
    env.run_failing("workspace sync a", 3, NOT_APPROVED).assert_stderr_contains("`inspan trust allow`");
    assert_eq!(read_repository_state(&env, &directory), state);
    assert_eq!(take_runs(&env), [""; 0]);
    env.run_successfully("trust allow --yes");
    env.run_successfully("workspace sync a");
    assert_eq!(take_runs(&env), ["commit-msg"]);
}

#[test]
fn workspace_merge_with_verify_signatures_refuses_unsigned_branch() {
    let env = TestEnvironment::new();
    create_diverged_workspace(&env);
    env.run_git("config --global merge.verifySignatures true");
    env.run_failing("workspace merge a --yes", 3, "GIT_SIGNATURE_INVALID");
    assert!(!env.repo.join("work").exists());
}
