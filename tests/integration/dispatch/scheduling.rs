//! When dispatch starts a card, and how one card affects the others.

use std::time::Duration;

use serde_json::Value;

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_at_usage_limit_starts_no_new_card() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Limited", "RUN: touch half\nFAIL: 429 usage limit reached", "");
    let dispatch = env.spawn_inspan(&format!("{DISPATCH_COMMAND} --no-check --retry-delay 1h"));
    wait_for_job_states(&env, &["resting"]);
    add_scripted_card(&env, "Next", "RUN: touch next", "");
    env.run_successfully("board discarded CARD-1 --force");
    let result = dispatch
        .wait_for_exit()
        .assert_exit_code(1)
        .assert_stderr_contains("No new card starts while an agent is at its usage limit");
    assert!(result.stderr.find("CARD-1 withdrawn").unwrap() < result.stderr.find("CARD-2 starting").unwrap());
    assert_eq!(env.run_git("ls-files"), "README\nnext");
}

#[test]
fn dispatch_while_paused_advances_no_job_until_resumed() {
    let env = TestEnvironment::new();
    let dispatch = env.spawn_inspan("--json board dispatch --agent hooked --merge --no-check --yes");
    add_scripted_card(&env, "One", "UNTIL: go\nRUN: touch one", "");
    wait_for_job_states(&env, &["working"]);
    env.run_successfully("watchdog pause");
    env.resume_mock("go");
    env.wait_for_state("card-1", "idle");
    add_scripted_card(&env, "Two", "RUN: touch two", "");
    // A paused scheduler has no observable effect to wait for, so this allows it several iterations.
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(list_job_states(&env), ["working"]);

    env.run_successfully("watchdog resume");
    wait_for_job_states(&env, &["landed", "landed"]);
    env.send_signal("INT", dispatch.child.id());
    dispatch
        .wait_for_exit()
        .assert_exit_code(130)
        .assert_error_code("INTERRUPTED")
        .assert_stderr_contains("Paused until")
        .assert_stderr_contains("2 landed");
}

#[test]
fn dispatch_with_escalated_cards_continues_with_next_card() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Idle", "SAY: nothing to do", "");
    let giving_up_script =
        "RUN: touch half; inspan board status-update CARD-2 'no API key'; inspan board edit CARD-2 --tag needs:you";
    add_scripted_card(&env, "Give up", giving_up_script, "");
    add_scripted_card(&env, "Work", "RUN: touch good; inspan board done CARD-3 --force", "--type doc");
    env.run_failing(&format!("{DISPATCH_COMMAND} --jobs 1 --check true"), 1, "DISPATCH_CARDS_INCOMPLETE")
        .assert_stderr_contains("2 cards")
        .assert_stdout_contains("`card-2` said: no API key");
    assert_card_escalated(&env, "CARD-1", "made no changes; it said: nothing to do");
    assert_card_escalated(&env, "CARD-2", "was tagged");
    assert_eq!(env.run_git("ls-files"), "README\ngood");
}

#[test]
fn dispatch_with_slow_check_or_failed_setup_lands_other_cards() {
    let env = TestEnvironment::new();
    env.run_successfully(
        "script set setup 'sleep 0.5; test $INSPAN_WORKSPACE_NAME != card-3 && touch $MOCK_DIR/$INSPAN_WORKSPACE_NAME'",
    );
    env.run_successfully("script set check 'while test -e slow && ! test -e $MOCK_DIR/go; do sleep 0.1; done'");
    env.run_successfully("config set workspace.max-checks 2");
    // These two copy a file that the setup creates, so they fail unless the prompt waits for the setup.
    add_scripted_card(&env, "Slow", "RUN: cp $MOCK_DIR/card-1 slow", "");
    add_scripted_card(&env, "Quick", "RUN: cp $MOCK_DIR/card-2 quick", "");
    add_scripted_card(&env, "Unready", "RUN: touch never", "");
    let dispatch = env.spawn_inspan(&format!("--json {DISPATCH_COMMAND}"));
    wait_for_job_states(&env, &["checking", "landed", "needs-you"]);
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");
    assert_eq!(env.run_git("ls-files"), "README\nquick\nslow");
    assert_card_escalated(&env, "CARD-3", "setup failed");
}

#[test]
fn dispatch_with_two_dispatchers_runs_each_card_once() {
    let env = TestEnvironment::new();
    import_numbered_cards(&env, 10);
    let dispatchers = [(); 2].map(|()| env.spawn_inspan(&format!("--json {DISPATCH_COMMAND} --jobs 3 --no-check")));
    let job_counts = dispatchers.map(|dispatch| {
        let result = dispatch.wait_for_exit().assert_exit_code(0);
        serde_json::from_str::<Vec<Value>>(&result.stdout).unwrap().len()
    });
    assert_eq!(job_counts[0] + job_counts[1], 10);
    assert_each_card_landed_once(&env, 10);
}

#[test]
fn dispatch_with_destructive_card_from_agent_waits_for_approval() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Fix rm -rf", "RUN: touch by-user", "");
    env.run_successfully("--as api board add 'Force-push it' --unowned --desc 'RUN: touch by-agent'");
    let command = format!("{DISPATCH_COMMAND} --no-check");
    insta::assert_snapshot!(env.run_successfully(&format!("{command} --dry-run")).stdout, @r"
    WAVE  CARD    TITLE          NOTE
    1     CARD-1  Fix rm -rf     it names a destructive command
    -     CARD-2  Force-push it  an agent wrote it, and it names a destructive command
    ");
    env.run_successfully(&command).assert_stderr_contains("1 landed").assert_stderr_contains("1 card not started");
    env.run_successfully("status").assert_stdout_contains("CARD-2");

    env.run_successfully("board edit CARD-2 --untag needs:you");
    env.run_successfully(&command);
    assert_eq!(env.run_git("ls-files"), "README\nby-agent\nby-user");
}
