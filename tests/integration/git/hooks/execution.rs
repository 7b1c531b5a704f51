//! How a hook runs: its arguments, its edits, its output and its termination.

use std::path::PathBuf;

use super::helpers::*;
use crate::support::*;

/// Creates an environment with the approved hook `script` for `event`, and the workspace `a`.
fn create_workspace_with_hook(event: &str, script: &str) -> (TestEnvironment, PathBuf) {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".git/hooks").join(event), script);
    env.run_successfully("trust allow --yes");
    let directory = env.create_workspace("a", "");
    (env, directory)
}

#[test]
fn workspace_commit_with_commit_msg_hook_keeps_edited_message() {
    let (env, directory) = create_workspace_with_hook("commit-msg", "echo \"Directory: $PWD\" >> \"$1\"");
    commit_work(&env, &directory, "1").assert_exit_code(0);
    assert_eq!(env.run_git("log -1 --format=%B a"), format!("Work\nDirectory: {}", directory.display()));
}

#[test]
fn workspace_commit_with_hook_that_stages_files_counts_them() {
    let (env, directory) = create_workspace_with_hook("pre-commit", "echo formatted | tee work > generated; git add .");
    commit_work(&env, &directory, "raw").assert_exit_code(0).assert_stderr_contains("Committed 2 files");
    assert_eq!(env.run_git("show a:work"), "formatted");
}

#[test]
fn workspace_commit_after_hook_rewrites_file_and_fails_commits_rewritten_file() {
    let (env, directory) =
        create_workspace_with_hook("pre-commit", "echo formatted > work; touch -d 2001-01-01 README; git diff --quiet");
    assert_commit_refused(&env, &directory, "raw", REJECTED);
    env.run_successfully("workspace commit a -m x");
    assert_eq!(env.run_git("show a:work"), "formatted");
}

#[test]
fn workspace_commit_with_hook_that_prints_much_shows_start_and_end() {
    let script = "echo first; yes filler | head -c 20000000; echo last >&2; exit 1";
    let (env, directory) = create_workspace_with_hook("pre-commit", script);
    let result = assert_commit_refused(&env, &directory, "1", REJECTED);
    assert!(result.stderr.len() < 32 << 10);
    result.assert_stderr_contains("first").assert_stderr_contains("omitted]").assert_stderr_contains("last");
}

#[test]
fn workspace_commit_with_hook_past_timeout_terminates_it() {
    let script = "test -e ~/pid && exit; echo waiting; sleep 600 & echo $! > ~/pid; wait";
    let (env, directory) = create_workspace_with_hook("pre-commit", script);
    env.append_config("[git]\nhook-timeout-seconds = 2");
    assert_commit_refused(&env, &directory, "1", REJECTED).assert_stderr_contains("timeout of 2 s");
    assert!(!is_process_running(read_file(env.home.join("pid")).trim()));
    commit_work(&env, &directory, "1").assert_exit_code(0);
}

#[test]
fn workspace_commit_interrupted_during_hook_terminates_it() {
    let (env, directory) = create_workspace_with_hook("pre-commit", "sleep 600 & echo $! > ~/pid; wait");
    write_file(directory.join("work"), "1");
    let mut command = env.build_command("sh");
    let script = "echo $$ > ~/inspan-pid; exec inspan workspace commit a -m x";
    let commit = env.spawn_command(command.args(["-c", script]).current_dir(&env.repo));
    let hook_pid = wait_for_line(&env, "pid");
    env.send_signal("TERM", wait_for_line(&env, "inspan-pid").trim());
    commit.wait_for_exit().assert_exit_code(130);
    wait_until("the hook has exited", || !is_process_running(hook_pid.trim()));
    assert_eq!(env.run_shell(&env.repo, "find .git -name 'inspan-hooks-*' -o -name index.lock"), "");
}

#[test]
fn workspace_commit_with_branch_switched_during_commit_commits_to_no_branch() {
    for switch_command in ["git symbolic-ref HEAD refs/heads/other", "git update-ref --no-deref HEAD HEAD"] {
        let (env, directory) = create_workspace_with_hook("pre-commit", switch_command);
        env.run_git("branch other");
        assert_commit_refused(&env, &directory, "1", "GIT_HEAD_MOVED");
        assert_eq!(env.run_git("rev-list --count --all"), "1");
        assert_eq!(read_file(directory.join("work")), "1\n");
    }
}

#[test]
fn workspace_commit_with_reference_transaction_hook_passes_updates_on_stdin() {
    let (env, directory) = create_workspace_with_hook("reference-transaction", "! grep refs/heads/a");
    assert_commit_refused(&env, &directory, "1", REJECTED).assert_stderr_contains("refs/heads/a");
}

#[test]
fn workspace_commit_in_sparse_checkout_takes_file_outside_cone() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "inside/file", "1");
    env.commit_file(&env.repo, "outside/file", "1");
    env.run_git("sparse-checkout set inside");
    write_file(env.create_workspace("a", "").join("added/file"), "1");
    env.run_successfully("workspace commit a -m x");
    assert_eq!(env.run_git("ls-tree -r --name-only a"), "README\nadded/file\ninside/file\noutside/file");
}
