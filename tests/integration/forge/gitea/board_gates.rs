//! The gate items that are about a card's pull request.

use std::path::PathBuf;

use crate::support::*;

/// Creates CARD-1 for the workspace `login`, which has one commit, and makes `item` the gate into done.
fn create_gated_card(env: &TestEnvironment, item: &str) -> PathBuf {
    let directory = env.create_workspace("login", "");
    env.run_successfully("board add 'Fix the login' --workspace login");
    env.run_successfully(&format!("board gates --status done --item '{item}'"));
    env.commit_file(&directory, "login", "one\n");
    directory
}

#[track_caller]
fn assert_move_refused(env: &TestEnvironment, reason: &str) {
    env.run_failing("board done CARD-1 --ack", 3, "GATE_NOT_PASSED").assert_stderr_contains(reason);
}

#[test]
fn move_with_green_gate_needs_passed_checks_of_card_commit() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create_protected(&mut env, &["ci"], 0);
    let directory = create_gated_card(&env, "pull request green");
    assert_move_refused(&env, "has no pull request");
    env.run_successfully("workspace push login --pr");
    assert_move_refused(&env, "are pending");

    gitea.pass_check(1, "ci");
    env.commit_file(&directory, "login", "two\n");
    assert_move_refused(&env, "is not known to be part of #1");
    env.run_successfully("workspace push login");
    gitea.pass_check(1, "ci");
    env.run_successfully("pr wait login --until checks");
    gitea.fail_api_calls("", 401);
    assert_move_refused(&env, "the state of #1 is unknown");

    gitea.stop_failing_api_calls();
    env.run_successfully("board done CARD-1");
}

#[test]
fn move_with_merged_gate_passes_after_squash_and_removal() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    create_gated_card(&env, "pull-request-merged");
    env.run_successfully("workspace push login --pr");
    assert_move_refused(&env, "#1 is not merged");

    gitea.merge_pull_request(1, "squash", true);
    env.run_successfully("workspace remove login --yes");
    env.run_successfully("board done CARD-1");
}

#[test]
fn move_with_local_merge_gate_passes_once_forge_merge_is_known() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    create_gated_card(&env, "merged");
    env.run_successfully("workspace push login --pr");
    assert_move_refused(&env, "is not on");

    gitea.merge_pull_request(1, "squash", true);
    env.run_successfully("pr list");
    env.run_successfully("board done CARD-1");
}
