//! `workspace merge` with a check, which uses the merge queue.

use std::fs;

use crate::support::*;

/// A check that records its pid and its commit, and then waits for [`release_check`].
const BLOCKING_CHECK: &str =
    "'echo $$ > ~/pid; git rev-parse HEAD >> ~/checked; until test -e ~/go; do sleep 0.05; done'";

fn wait_for_check_start(env: &TestEnvironment) {
    wait_until("the check", || fs::read(env.home.join("checked")).is_ok_and(|content| content.ends_with(b"\n")));
}

pub fn release_check(env: &TestEnvironment) {
    write_file(env.home.join("go"), "");
}

/// Starts the merge of workspace `a`, and returns once [`BLOCKING_CHECK`] is running.
fn start_merge_with_blocking_check(env: &TestEnvironment) -> RunningCommand {
    let merge = env.spawn_inspan(&format!("workspace merge a --check {BLOCKING_CHECK} --yes"));
    wait_for_check_start(env);
    merge
}

/// Holds one check slot until [`release_check`], without using the merge queue.
pub fn hold_check_slot(env: &TestEnvironment) -> RunningCommand {
    env.run_successfully("workspace new job --agent plain --count 2 --no-wait");
    let comparison = env.spawn_inspan(&format!("workspace compare job --check {BLOCKING_CHECK}"));
    wait_for_check_start(env);
    comparison
}

pub fn wait_for_queued_check(env: &TestEnvironment, workspace: &str) {
    let command = format!("--json workspace logs {workspace} check");
    wait_until("the check to be queued", || env.run_inspan(&command).stdout.contains("queued"));
}

/// Merges `a` to `d`. Once `a` is merged, `b` fails the check and `c` conflicts.
pub fn merge_four_with_two_failures(env: &TestEnvironment) -> CommandResult {
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    env.commit_file(&env.create_workspace("b", "--agent plain --no-wait"), "two", "x");
    env.commit_file(&env.create_workspace("c", "--agent plain --no-wait"), "one", "y");
    env.commit_file(&env.create_workspace("d", ""), "four", "x");
    let check = "'if test -e one -a -e two; then echo both are here; exit 7; fi'";
    env.run_inspan(&format!("workspace merge a b c d --check {check} --yes"))
}

fn count_worktrees(env: &TestEnvironment) -> usize {
    env.run_git("worktree list").lines().count()
}

fn read_checked_commits(env: &TestEnvironment) -> String {
    read_file(env.home.join("checked")).trim().to_owned()
}

#[test]
fn merge_check_with_failing_candidates_merges_the_others_and_mails_the_agents() {
    let env = TestEnvironment::new();
    merge_four_with_two_failures(&env).assert_exit_code(1);
    assert_eq!(env.run_git("ls-files"), "README\nfour\none");
    assert_eq!(env.run_git("status -s"), "");
    for (agent, expected_text) in [("b", "> both are here"), ("c", "conflicts with `main` in one")] {
        let message = &env.run_json(&format!("mail inbox {agent}"))[0];
        assert_eq!(message["from"], "watchdog");
        assert!(message["body"].as_str().unwrap().contains(expected_text), "{message}");
    }
    env.run_successfully("workspace logs b check").assert_stdout_contains("both are here");
    assert_eq!(count_worktrees(&env), 5);
}

#[test]
fn merge_check_while_running_hides_scratch_worktree() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    let merge = start_merge_with_blocking_check(&env);
    assert_eq!(count_worktrees(&env), 3);
    env.run_successfully("workspace import").assert_stderr_contains("no worktree to import");
    assert_eq!(env.run_json("workspace list").as_array().unwrap().len(), 2);
    release_check(&env);
    merge.wait_for_exit().assert_exit_code(0);
}

#[test]
fn merge_check_with_moved_target_checks_again() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    let merge = start_merge_with_blocking_check(&env);
    let moved_tip = env.commit_file(&env.repo, "other", "x");
    release_check(&env);
    merge.wait_for_exit().assert_exit_code(0).assert_stderr_contains("checked again");
    assert_eq!(read_checked_commits(&env).lines().skip(1).collect::<Vec<_>>(), [env.run_git("rev-parse main")]);
    assert_eq!(env.run_git("rev-parse main^"), moved_tip);
}

#[test]
fn merge_check_after_kill_or_interrupt_leaves_no_process_or_worktree() {
    for signal in ["KILL", "INT"] {
        let env = TestEnvironment::new();
        env.commit_file(&env.create_workspace("a", ""), "one", "x");
        let old_tip = env.run_git("rev-parse main");
        let merge = start_merge_with_blocking_check(&env);
        env.send_signal(signal, merge.child.id());
        merge.wait_for_exit();
        env.run_successfully("workspace list");
        assert!(!is_process_running(read_file(env.home.join("pid")).trim()));
        assert_eq!(count_worktrees(&env), 2);
        assert_eq!(env.run_git("rev-parse main"), old_tip);
        assert_eq!(env.run_json("workspace merge a --check true --yes")[0]["result"], "landed");
        assert_eq!(env.run_json("workspace merge a --check false --yes")[0]["result"], "already-landed");
    }
}

#[test]
fn merge_check_killed_during_target_update_still_records_the_merge() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    let old_tip = env.run_git("rev-parse main");
    let hook = "[ $1 != committed ] || [ ! -e ~/queue ] || { kill -KILL $(cat ~/queue); rm ~/queue; }";
    write_script(env.repo.join(".git/hooks/reference-transaction"), hook);
    env.run_successfully("trust allow --yes");
    env.run_inspan("workspace merge a --check 'echo $PPID > ~/queue' --yes").assert_exit_code(-1);
    assert_eq!(env.run_json("workspace merge a --check false --yes")[0]["result"], "already-landed");
    assert_eq!(env.list_event_kinds("a").iter().filter(|kind| *kind == "workspace.merged").count(), 1);
    env.run_successfully("workspace merge --undo --yes");
    assert_eq!(env.run_git("rev-parse main"), old_tip);
}

#[test]
fn merge_check_with_uncommitted_work_in_target_neither_sees_nor_changes_it() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    env.run_shell(&env.repo, "echo staged > README; git add README; echo edited > README; echo new > draft");
    env.run_successfully("workspace merge a --check 'test ! -e draft && grep hello README' --yes");
    assert_eq!(env.run_git("status -s"), "MM README\n?? draft");
    assert_eq!(env.run_git("show :README"), "staged");
}

#[test]
fn merge_check_with_read_only_directory_removes_scratch_worktree() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    env.run_successfully("workspace merge a --check 'mkdir -p a/b && chmod 500 a' --yes");
    assert_eq!(count_worktrees(&env), 2);
}

#[test]
fn merge_check_with_ignored_file_created_during_check_is_blocked() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", "secret\n");
    env.commit_file(&env.create_workspace("a", ""), "secret", "from the branch");
    let check = "'echo original > $INSPAN_PROJECT_ROOT/secret'";
    env.run_failing(&format!("workspace merge a --check {check} --yes"), 3, "MERGE_WOULD_OVERWRITE_FILES")
        .assert_stdout_contains("blocked")
        .assert_stderr_contains(": secret");
    assert_eq!(read_file(env.repo.join("secret")), "original\n");
}

/// Commits a check script that passes only after the setup has run and `.env` was copied.
fn commit_check_with_setup(env: &TestEnvironment) {
    env.commit_file(&env.repo, ".gitignore", ".env\nbuilt\n");
    env.commit_file(&env.repo, "check.sh", "test -e .env -a -e built");
    let config = "copy = ['.env']\n[scripts]\nsetup = 'touch built'\ncheck = 'sh check.sh'";
    env.commit_file(&env.repo, ".inspan/config.toml", config);
    write_file(env.repo.join(".env"), "x");
}

#[test]
fn merge_check_script_with_trust_gets_setup_and_included_files() {
    let env = TestEnvironment::new();
    commit_check_with_setup(&env);
    env.commit_file(&env.create_workspace("a", "--no-setup"), "one", "x");
    env.run_successfully("trust allow --yes");
    env.run_successfully("workspace merge a --check-script --yes");
    assert!(!env.repo.join("built").exists());
}

#[test]
fn merge_check_script_without_trust_is_blocked() {
    let env = TestEnvironment::new();
    commit_check_with_setup(&env);
    env.commit_file(&env.create_workspace("a", "--no-setup"), "check.sh", "true");
    let command = "workspace merge a --check-script --yes --json";
    env.run_inspan(command)
        .assert_exit_code(3)
        .assert_error_code("SCRIPT_NOT_TRUSTED")
        .assert_stdout_contains("blocked")
        .assert_stderr_contains("inspan trust allow");
    env.run_successfully("trust allow --yes");
    env.run_inspan(command)
        .assert_exit_code(3)
        .assert_error_code("SCRIPT_NOT_TRUSTED")
        .assert_stdout_contains("blocked")
        .assert_stderr_contains("check.sh differs");
}

#[test]
fn merge_check_with_squash_or_rebase_merges_the_checked_commit() {
    for (method, expected_subject) in [("--squash -m Both", "Both"), ("--rebase", "Change one")] {
        let env = TestEnvironment::new();
        env.commit_file(&env.create_workspace("a", ""), "one", "x");
        let old_tip = env.commit_file(&env.repo, "other", "x");
        env.run_successfully(&format!("workspace merge a {method} --check 'git rev-parse HEAD > ~/checked' --yes"));
        let log = env.run_git(&format!("log '--format=%H %s' {old_tip}.."));
        assert_eq!(log, format!("{} {expected_subject}", read_checked_commits(&env)));
        env.run_successfully(&format!("workspace merge a {method} --check false --yes"))
            .assert_stderr_contains("has nothing that");
        env.run_successfully("workspace remove a --yes");
    }
}

#[test]
fn merge_check_after_timeout_fails() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    let old_tip = env.commit_file(&env.repo, "other", "x");
    for method in ["--squash -m Both", "--rebase"] {
        let command = format!("workspace merge a {method} --check 'sleep 600' --timeout 200ms -y");
        env.run_failing(&command, 1, "MERGE_CHECK_FAILED").assert_stderr_contains("out of time");
    }
    assert_eq!(env.run_git("rev-parse main"), old_tip);
}

#[test]
fn merge_check_with_blank_command_is_rejected() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    for method in ["--squash -m Both", "--rebase"] {
        env.run_failing(&format!("workspace merge a {method} --check ' ' --yes"), 2, "INVALID_ARGUMENT");
    }
}

#[test]
fn merge_check_with_concurrent_commands_checks_each_candidate_once() {
    let env = TestEnvironment::new();
    for index in 0..4 {
        env.commit_file(&env.create_workspace(&format!("w{index}"), ""), &format!("file{index}"), "x");
    }
    let merges = [0, 1, 2, 3, 0, 1].map(|index| {
        env.spawn_inspan(&format!("workspace merge w{index} --check 'git rev-parse HEAD >> ~/checked' -y"))
    });
    for merge in merges {
        merge.wait_for_exit().assert_exit_code(0);
    }
    assert_eq!(read_checked_commits(&env), env.run_git("rev-list --reverse --merges main"));
    assert_eq!(env.run_git("ls-files").lines().count(), 5);
}

#[test]
fn merge_check_with_branch_switch_and_new_commit_merges_only_the_checked_commit() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    let old_tip = env.run_git("rev-parse main");
    let head = env.commit_file(&workspace_path, "one", "x");
    let merge = start_merge_with_blocking_check(&env);
    env.run_git("switch -q -c elsewhere");
    env.commit_file(&workspace_path, "unchecked", "x");
    release_check(&env);
    merge.wait_for_exit().assert_exit_code(0);
    assert_eq!(env.run_git("log -1 '--format=%H %P' main"), format!("{} {old_tip} {head}", read_checked_commits(&env)));
    assert_eq!(env.run_git("rev-parse HEAD"), old_tip);
    assert_eq!(env.run_git("status -s"), "");
}

#[test]
fn merge_check_with_locked_index_is_blocked_without_hint() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    let command = "workspace merge a --check 'touch ~/shop/.git/index.lock' --yes";
    let result =
        env.run_failing(command, 3, "MERGE_TARGET_UPDATE_FAILED").assert_stderr_contains("`main` could not be moved");
    assert!(!result.stderr.contains("hint:"), "{result}");
}

/// Commits a setup script that is not approved.
fn commit_setup_script(env: &TestEnvironment) {
    env.commit_file(&env.repo, "seed.sh", "true");
    env.commit_file(&env.repo, ".inspan/config.toml", "[scripts]\nsetup = 'sh seed.sh'");
}

#[test]
fn merge_check_failure_without_newer_target_omits_sync_hint() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    let failure = env.run_failing("workspace merge a --check false --yes", 1, "MERGE_CHECK_FAILED");
    assert!(!failure.stderr.contains("sync"), "the workspace is not behind its target: {failure}");
}

#[test]
fn merge_check_with_setup_changed_after_approval_is_blocked() {
    let env = TestEnvironment::new();
    commit_setup_script(&env);
    env.run_successfully("trust allow --yes");
    env.commit_file(&env.create_workspace("b", "--no-setup"), "seed.sh", "touch seeded");
    let old_tip = env.run_git("rev-parse main");
    let command = "workspace merge b --check 'test -e seeded' --yes --json";
    env.run_inspan(command)
        .assert_exit_code(3)
        .assert_error_code("SCRIPT_NOT_TRUSTED")
        .assert_stdout_contains("blocked")
        .assert_stderr_contains("inspan trust allow b");
    assert_eq!(env.run_git("rev-parse main"), old_tip);
    env.run_successfully("trust allow b --yes");
    env.run_successfully(command).assert_stdout_contains("landed");
}

#[test]
fn merge_check_with_workspace_removed_while_queued_does_not_run() {
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nmax-checks = 1");
    env.commit_file(&env.create_workspace("removed", ""), "one", "x");
    let slot_holder = hold_check_slot(&env);
    let merge = env.spawn_inspan("--json workspace merge removed --check 'touch ~/ran' --yes");
    wait_for_queued_check(&env, "removed");
    env.run_successfully("workspace remove removed --force --yes");
    merge.wait_for_exit().assert_exit_code(3).assert_error_code("MERGE_CHECK_STOPPED");
    release_check(&env);
    slot_holder.wait_for_exit().assert_exit_code(0);
    assert!(!env.home.join("ran").exists());
    assert!(!env.run_successfully("ports list").stdout.contains("removed"));
}

#[test]
fn run_check_without_free_slot_waits() {
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nmax-checks = 1");
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    env.create_workspace("b", "");
    env.run_successfully("script set check 'test -e ~/go'");
    let merge = start_merge_with_blocking_check(&env);
    let check = env.spawn_inspan("workspace run b --check");
    wait_for_queued_check(&env, "b");
    release_check(&env);
    check.wait_for_exit().assert_exit_code(0).assert_stderr_contains("workspace.max-checks");
    merge.wait_for_exit().assert_exit_code(0);
}

#[test]
fn run_check_with_script_edited_while_queued_does_not_run() {
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nmax-checks = 1");
    env.commit_file(&env.repo, "check.sh", "true");
    commit_trusted_config(&env, "[scripts]\ncheck = 'sh check.sh'");
    let workspace_path = env.create_workspace("edited", "");
    let slot_holder = hold_check_slot(&env);
    let check = env.spawn_inspan("--json workspace run edited --check");
    wait_for_queued_check(&env, "edited");
    write_file(workspace_path.join("check.sh"), "touch ~/ran");
    release_check(&env);
    check
        .wait_for_exit()
        .assert_exit_code(3)
        .assert_error_code("SCRIPT_NOT_TRUSTED")
        .assert_stderr_contains("check.sh differs");
    slot_holder.wait_for_exit().assert_exit_code(0);
    assert!(!env.home.join("ran").exists());
}
