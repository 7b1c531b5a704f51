//! The evidence items `merged` and `check passed`, which inspan verifies with git.

use super::*;

/// Asserts that `command_line` fails at a gate, with `reason` in the checklist.
#[track_caller]
fn assert_gate_failure(env: &TestEnvironment, command_line: &str, reason: &str) {
    env.run_failing(command_line, 3, "GATE_NOT_PASSED").assert_stderr_contains(reason);
}

#[test]
fn board_done_with_own_commit_passes_only_after_merge() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "work", "");
    assert_gate_failure(&env, "board done api-1 --ack", "is not on `main`");
    assert_gate_failure(&env, "board verified api-1 --ack", "is not on `main`");
    env.run_git("merge -q api");
    env.run_successfully("board done api-1 --ack");
}

#[test]
fn board_done_with_only_commits_of_base_or_other_card_fails() {
    let (env, worktree) = create_environment_with_started_card();
    let merge_new_commit = |file_name| {
        env.commit_file(&worktree, file_name, "");
        env.run_git("merge -q api");
    };
    env.commit_file(&env.repo, "other", "");
    env.run_git_in(&worktree, ["merge", "-q", "main"]);
    assert_gate_failure(&env, "board done api-1 --ack", "no commit of this card's own");
    merge_new_commit("work");
    env.run_successfully("board done api-1 --ack");

    add_card(&env, "b --owner api --status doing");
    assert_gate_failure(&env, "board done api-2 --ack", "no commit of this card's own");
    merge_new_commit("more");
    env.run_successfully("board done api-2 --ack");
}

#[test]
fn board_done_after_squash_merge_and_workspace_removal_passes() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "work", "");
    env.run_successfully("board review api-1 --ack");
    env.run_shell(&env.repo, "git merge -q --squash api; git commit -q -m Squashed");
    env.run_successfully("workspace remove api --yes");
    env.run_successfully("board done api-1 --ack");
    assert!(read_log_lines(&env, "api-1").last().unwrap().contains("; merged at "));
}

const CHECK_COMMAND_LINE: &str = "board check api-1 --command 'cat state >&2; grep -q good state'";

#[test]
fn board_done_with_missing_or_failed_check_fails() {
    let (env, worktree) = create_environment_with_started_card();
    env.run_successfully("board gates api-1 --status done --item 'Check passed'");
    env.commit_file(&worktree, "state", "bad\n");
    assert_gate_failure(&env, "board done api-1 --ack", "is not checked");
    env.run_failing(CHECK_COMMAND_LINE, 1, "CARD_CHECK_FAILED")
        .assert_stderr_contains("bad\n")
        .assert_stderr_contains("exit status 1");
    assert_gate_failure(&env, "board done api-1 --ack", "it failed on");
    env.run_successfully("board show api-1").assert_stdout_contains("    bad\n");
}

#[test]
fn board_check_with_changes_before_or_during_run_fails() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "state", "bad\n");
    write_file(worktree.join("state"), "good\n");
    env.run_failing(CHECK_COMMAND_LINE, 3, "CARD_CHECK_UNCOMMITTED_CHANGES");
    env.commit_file(&worktree, "state", "good\n");
    env.run_failing("board check api-1 --command 'echo more >> state'", 3, "CARD_CHECK_WORKSPACE_CHANGED");
}

#[test]
fn board_done_after_passed_check_passes_only_for_checked_commit() {
    let (env, worktree) = create_environment_with_started_card();
    env.run_successfully("board gates api-1 --status done --item 'Check passed'");
    let checked_commit = env.commit_file(&worktree, "state", "good\n");
    assert_eq!(env.run_json(CHECK_COMMAND_LINE)["commit"], checked_commit);
    env.commit_file(&worktree, "later", "");
    env.run_successfully("board review api-1 --ack");
    assert_gate_failure(&env, "board done api-1 --ack", "is not checked");
    env.run_successfully(&format!("board edit api-1 --commit {checked_commit}"));
    env.run_successfully("board done api-1");
}

#[test]
fn board_done_in_primary_checkout_needs_no_evidence() {
    let (env, _) = create_environment_with_started_card();
    env.run_successfully("board edit api-1 --workspace main");
    env.run_successfully("board done api-1 --ack");
}

#[test]
fn board_commands_with_only_project_store_writable_succeed_except_check() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "work", "");
    env.run_successfully("board check api-1 --command true");
    let sandbox = Sandbox::with_writable_directories(&env, &[get_store_directory(&env)]);
    for arguments in
        ["add b", "edit api-2 --tag x", "review api-1 --ack", "claim api-2", "list", "export", "gates api-1", ""]
    {
        let result = sandbox.run_as_agent("api", &format!("board {arguments}")).assert_exit_code(0);
        assert!(!result.stderr.contains("warning"), "{result}");
    }
    sandbox
        .run_as_agent("api", "board check api-1 --command true --json")
        .assert_exit_code(3)
        .assert_error_code("USER_ONLY_OPERATION");
    sandbox
        .run_as_agent("api", "board done api-1 --ack")
        .assert_exit_code(3)
        .assert_stderr_contains("0 [ ] merged")
        .assert_stderr_contains("1 [x] check passed");
}

#[test]
fn board_done_in_sandbox_passes_only_while_state_db_is_readable() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "work", "");
    env.run_successfully("board check api-1 --command true");
    env.run_git("merge -q api");
    let run_in_sandbox = |command_line| {
        Sandbox::with_writable_directories(&env, &[get_store_directory(&env)]).run_as_agent("api", command_line)
    };

    env.run_successfully("watchdog stop");
    // Without its write-ahead files, SQLite cannot read a database in a read-only directory.
    let state_db = env.open_state_db();
    state_db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    state_db.close().unwrap();
    run_in_sandbox("board done api-1 --ack --json")
        .assert_exit_code(3)
        .assert_error_code("GATE_EVIDENCE_UNVERIFIABLE")
        .assert_stderr_contains("cannot verify")
        .assert_stderr_contains("state.db");

    // A command outside the sandbox recreates those files.
    env.run_successfully("board list");
    run_in_sandbox("board done api-1").assert_exit_code(0);
}

#[test]
fn board_check_with_concurrent_check_reports_own_result() {
    let (env, _) = create_environment_with_started_card();
    let command_line = "board check api-1 --command 'inspan board check api-1 --command true && exit 7'";
    env.run_failing(command_line, 1, "CARD_CHECK_FAILED").assert_stderr_contains("exit status 7");
}

#[test]
fn board_review_with_commit_during_prompt_keeps_verified_commit() {
    let (env, worktree) = create_environment_with_started_card();
    env.run_successfully("board gates --status review --item 'check passed' --item Ready");
    let checked_commit = env.commit_file(&worktree, "work", "");
    env.run_successfully("board check api-1 --command true");
    let terminal = TestTerminal::open_with_size(&env, 80, 24);
    terminal.enter_line("inspan board review api-1");
    terminal.wait_for_text("[y/N]");
    env.commit_file(&worktree, "unchecked", "");
    terminal.enter_line("y");
    terminal.wait_for_text("Moved API-1 to review");
    assert_eq!(env.run_json("board show api-1")["work"]["commit"], checked_commit);
}

#[test]
fn workspace_rename_with_card_updates_its_references() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "work", "");
    env.run_successfully("board edit api-1 --workspace api --commit api");
    env.run_successfully("workspace rename api service --branch");
    let card = env.run_json("board show api-1");
    assert_eq!([&card["workspace"], &card["work"]["workspace"]], ["service"; 2]);
    env.run_successfully("board check api-1 --command 'test -e work'");
}

#[test]
fn board_done_on_branch_that_is_its_own_target_passes_after_push() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.run_git("push -q origin main:release");
    let worktree = env.create_workspace("release", "--base origin/release");
    add_card(&env, "a --workspace release --status doing");
    env.commit_file(&worktree, "work", "");
    assert_gate_failure(&env, "board done card-1 --ack", "is not on `origin/release`; push it");
    env.run_git("push -q origin release");
    env.run_successfully("board done card-1 --ack");
}
