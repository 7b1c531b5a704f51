//! The plan of a dispatch run, and the validation that precedes it.

use super::helpers::*;
use crate::support::*;

fn create_environment_with_ready_card() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.run_successfully("board add 'Test it'");
    env
}

#[track_caller]
fn assert_nothing_dispatched(env: &TestEnvironment) {
    assert_eq!(list_job_states(env), [""; 0]);
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn dispatch_with_dry_run_prints_plan() {
    let env = create_environment_with_ready_card();
    env.run_successfully("board add Later --depends-on CARD-1");
    env.run_successfully("board add Watch --type watch");
    env.run_successfully("board add Owned --owner api");
    env.run_successfully("board add Stuck --depends-on CARD-2,CARD-3");
    insta::assert_snapshot!(env.run_successfully("board dispatch --agent plain --merge --check true --dry-run"), @r"
    WAVE  CARD    TITLE    NOTE
    1     CARD-1  Test it
    2     CARD-2  Later    it waits for CARD-1
    -     CARD-3  Watch    it is a tripwire or a watch
    -     API-1   Owned    it belongs to `api`
    -     CARD-4  Stuck    it waits for CARD-2, CARD-3
    Would dispatch 2 cards, and any that become ready, to plain, 2 at a time, checked by `true` and merged into main
    ");
    assert_nothing_dispatched(&env);
}

#[test]
fn dispatch_with_merge_and_no_check_script_is_refused() {
    let env = create_environment_with_ready_card();
    env.run_failing(DISPATCH_COMMAND, 3, "DISPATCH_CHECK_REQUIRED").assert_stderr_contains("--no-check");
    assert_nothing_dispatched(&env);
}

#[test]
fn dispatch_with_merge_and_commit_as_base_is_refused() {
    let env = create_environment_with_ready_card();
    let commit = env.run_git("rev-parse HEAD");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check --base {commit}"), 3, "DISPATCH_BASE_NOT_LOCAL_BRANCH");
    assert_nothing_dispatched(&env);
}

#[test]
fn dispatch_without_confirmation_is_refused() {
    let env = create_environment_with_ready_card();
    env.run_failing("board dispatch --agent plain", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("--yes");
    assert_nothing_dispatched(&env);
}

#[test]
fn dispatch_with_invalid_option_fails() {
    let env = create_environment_with_ready_card();
    env.run_failing("board dispatch --agent plain --yes --token-budget 1M", 2, "DISPATCH_TOKENS_NOT_COUNTABLE");
    for option in ["--jobs 0", "--check ' '", "--time-limit 0", "--token-budget lots"] {
        env.run_failing(&format!("{DISPATCH_COMMAND} {option}"), 2, "INVALID_ARGUMENT");
    }
    assert_nothing_dispatched(&env);
}

#[test]
fn dispatch_inside_agent_is_refused() {
    let env = create_environment_with_ready_card();
    for line in [format!("{DISPATCH_COMMAND} --no-check"), "board dispatch-step CARD-1".into()] {
        let mut command = env.build_inspan_command(&format!("--json {line}"));
        env.spawn_command(command.env("INSPAN_AGENT", "api"))
            .wait_for_exit()
            .assert_exit_code(3)
            .assert_error_code("USER_ONLY_OPERATION");
    }
    assert_nothing_dispatched(&env);
}

#[test]
fn dispatch_with_untrusted_check_script_is_refused() {
    let env = create_environment_with_ready_card();
    write_file(env.repo.join(".inspan/config.toml"), "[scripts]\ncheck = 'true'\n");
    env.run_failing(DISPATCH_COMMAND, 3, "SCRIPT_NOT_TRUSTED").assert_stderr_contains("trust allow");
    assert_nothing_dispatched(&env);
}

#[test]
fn report_for_card_without_job_fails() {
    create_environment_with_ready_card().run_failing("board report CARD-1", 1, "DISPATCH_JOB_NOT_FOUND");
}
