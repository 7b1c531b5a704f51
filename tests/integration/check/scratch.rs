//! The files, the ports and the setup of the checkout in which a check runs.

use serde_json::json;

use super::*;

fn count_scratch_port_ranges(env: &TestEnvironment) -> i64 {
    env.open_state_db().query_row("SELECT count(*) FROM scratch_ports", [], |row| row.get(0)).unwrap()
}

/// Creates the workspace `a` with one commit, and CARD-1 for it.
fn create_card_workspace(env: &TestEnvironment) -> PathBuf {
    let directory = create_workspace_with_commit(env, "a");
    env.run_successfully("board add Work --workspace a --status doing");
    directory
}

fn commit_unapproved_setup(env: &TestEnvironment) {
    env.commit_file(&env.repo, ".gitignore", "generated\n");
    env.commit_file(&env.repo, ".inspan/config.toml", "[scripts]\nsetup = 'touch generated'");
}

#[test]
fn check_in_scratch_worktree_has_own_ports_until_it_ends() {
    let env = TestEnvironment::new();
    create_card_workspace(&env);
    let workspace_port = env.run_json("ports show a")["start"].to_string();
    // The workspace that the check creates must not get the check's range.
    let check = "'echo $INSPAN_PORT > ~/port; cd ~/shop; inspan workspace new b$$ > /dev/null; inspan ports list --json > ~/ports'";
    for command in [format!("board check CARD-1 --command {check}"), format!("workspace merge a --yes --check {check}")]
    {
        env.run_successfully(&command);
        let reservations: serde_json::Value = serde_json::from_str(&read_file(env.home.join("ports"))).unwrap();
        let reserved_ports: Vec<String> =
            reservations.as_array().unwrap().iter().map(|row| row["start"].to_string()).collect();
        assert!(reserved_ports.contains(&workspace_port) && reserved_ports.len() > 1, "{reserved_ports:?}");
        assert!(!reserved_ports.contains(&wait_for_line(&env, "port")), "{reserved_ports:?}");
        assert_eq!(count_scratch_port_ranges(&env), 0);
    }
}

#[test]
fn list_after_killed_check_removes_its_worktree_processes_and_ports() {
    let env = TestEnvironment::new();
    create_card_workspace(&env);
    for command in ["board check CARD-1 --command", "workspace merge a --yes --check"] {
        env.run_inspan(&format!("{command} 'echo $$ > ~/pid; kill -KILL $PPID; sleep 600'")).assert_exit_code(-1);
        assert_eq!(count_scratch_port_ranges(&env), 1);
        env.run_successfully("workspace list");
        assert_eq!(count_scratch_port_ranges(&env), 0);
        assert_eq!(env.run_git("worktree list").lines().count(), 2);
        assert!(!is_process_running(wait_for_line(&env, "pid")));
    }
}

#[test]
fn check_with_unapproved_setup_has_no_result_until_approved() {
    let env = TestEnvironment::new();
    commit_unapproved_setup(&env);
    create_card_workspace(&env);
    env.run_successfully("script set check 'touch ~/ran; test -e generated'");

    env.run_failing("workspace merge a --check-script --yes", 3, "SCRIPT_NOT_TRUSTED")
        .assert_stdout_contains("blocked");
    env.run_failing("workspace merge a --check true --yes", 3, "SCRIPT_NOT_TRUSTED").assert_stdout_contains("blocked");
    env.run_failing("board check CARD-1", 3, "SCRIPT_NOT_TRUSTED");
    env.run_failing("workspace run a --check", 3, "SCRIPT_NOT_TRUSTED");
    assert!(!env.home.join("ran").exists());
    assert_eq!(env.run_json("board show CARD-1")["check"], json!(null));

    env.run_successfully("trust allow --yes");
    env.run_successfully("board check CARD-1");
    env.run_successfully("workspace merge a --check-script --yes");
}

#[test]
fn run_check_after_failed_setup_fails_until_skipped() {
    let env = TestEnvironment::new();
    env.run_successfully("script set setup false");
    env.run_successfully("script set check true");
    env.create_workspace("a", "");
    wait_for_setup_state(&env, "a", "failed");
    env.run_failing("workspace run a --check", 1, "SCRIPT_FAILED").assert_stderr_contains("the setup script of `a`");
    env.run_successfully("workspace setup a --skip");
    env.run_successfully("workspace run a --check");
}

#[test]
fn board_check_that_needs_ignored_file_of_workspace_fails() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", "helper\n");
    write_file(create_card_workspace(&env).join("helper"), "");
    env.run_failing("board check CARD-1 --command 'test -e helper'", 1, "CARD_CHECK_FAILED");
    env.run_successfully("board check CARD-1 --command 'test -e a.txt'");
}

#[test]
fn board_check_with_setup_that_changes_tracked_file_has_result() {
    let env = TestEnvironment::new();
    let directory = create_card_workspace(&env);
    env.run_successfully("script set setup 'echo more >> README'");
    assert_eq!(env.run_json("board check CARD-1 --command 'touch report'")["exit_status"], 0);
    assert_eq!(env.run_git_in(&directory, ["status", "--porcelain"]), "");
}

#[test]
fn compare_checks_uncommitted_changes_without_ignored_files() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", "*.ignored\n");
    let attempts = env.run_json("workspace new job --agent hooked --count 2");
    let directories = collect_field_values(&attempts, "path");
    env.run_shell(
        directories[0].as_ref(),
        "rm README; mkdir new; touch new/file new/a.ignored b.ignored; ln -s new link",
    );
    let check = "test ! -e README -a -e new/file -a -L link -a ! -e new/a.ignored -a ! -e b.ignored";
    let metrics = env.run_json(&format!("workspace compare job --check '{check}'"));
    assert_eq!(collect_field_values(&metrics, "check"), ["succeeded", "failed"]);
}

#[test]
fn compare_with_unapproved_setup_reports_no_result() {
    let env = TestEnvironment::new();
    commit_unapproved_setup(&env);
    env.run_successfully("workspace new job --agent hooked --count 2");
    assert_eq!(list_field_values(&env, "workspace compare job --check true", "check"), ["null", "null"]);
}

#[test]
fn dispatch_with_unapproved_setup_merges_nothing() {
    let env = TestEnvironment::new();
    commit_unapproved_setup(&env);
    let original_tip = env.run_git("rev-parse main");
    env.run_successfully("board add Work --desc 'RUN: touch work'");
    env.run_failing("board dispatch --agent hooked --merge --until-empty --yes --check true", 3, "SCRIPT_NOT_TRUSTED")
        .assert_stderr_contains("trust allow");
    assert_eq!(env.run_git("rev-parse main"), original_tip);
}
