//! Tests `agent answer`, and the hints that refer to an agent.

use insta::assert_snapshot;

use super::run_as_agent;
use crate::support::*;

#[test]
fn agent_answer_without_dialog_is_refused() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_failing("agent answer a 1", 3, "DIALOG_NOT_OPEN");
}

#[test]
fn agent_answer_dialog_ignoring_early_input_selects_option_once() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "--deaf-dialog 0.8");
    env.run_successfully("agent send a DIALOG:");
    env.wait_for_state("a", "waiting");
    assert_snapshot!(env.run_successfully("agent answer a"), @r"
    Do you want to proceed?

      1. Yes
      2. No
    hint: pick one with `inspan agent answer a NUMBER`
    ");
    env.run_failing("agent answer a 3", 2, "DIALOG_OPTION_INVALID").assert_stderr_contains("`3`");
    env.run_successfully("agent answer a no").assert_stderr_contains("Picked \"No\"");
    assert_eq!(read_file(env.home.join("mock/a.answers")), "2\n");
}

#[test]
fn agent_answer_changed_dialog_sends_nothing() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'ASK: Do you want to read it?\nASK: Do you want to delete it?'");
    env.wait_for_state("a", "waiting");
    let first_dialog = env.run_json("agent answer a");
    env.run_tmux(&format!("send-keys -t {} Enter", env.get_pane_id("a")));
    wait_until("the second dialog", || env.run_successfully("agent capture a").stdout.contains("delete it?\n❯"));
    let initial_bytes = env.get_received_bytes("a");
    env.run_failing("agent answer a 1", 3, "DIALOG_CHANGED");
    env.run_successfully("agent answer a");
    env.run_failing(&format!("agent answer a 1 --dialog {}", first_dialog["id"]), 3, "DIALOG_CHANGED");
    assert_eq!(env.get_received_bytes("a"), initial_bytes);
    env.run_successfully("agent answer a 1");
}

#[test]
fn agent_answer_from_agent_sends_nothing() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a DIALOG:");
    env.wait_for_state("a", "waiting");
    let initial_bytes = env.get_received_bytes("a");
    run_as_agent(&env, "a", "--json agent answer a 1").assert_exit_code(3).assert_error_code("USER_ONLY_OPERATION");
    assert_eq!(env.get_received_bytes("a"), initial_bytes);
}

/// Waits until `agent wait a` times out with `expected_hint` on stderr.
fn wait_for_hint(env: &TestEnvironment, expected_hint: &str) {
    wait_until(expected_hint, || {
        env.run_failing("agent wait a --timeout 1s", 4, "AGENT_WAIT_TIMED_OUT").stderr.contains(expected_hint)
    });
}

#[test]
fn agent_answer_text_question_sends_enter_only_if_required() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    let questions = [("KEY: Run it? [y/N]", "no", "n"), (r"LINE: Go on?\n1. Yes\n2. No\n>", "yes", "1\r")];
    for (question, option, expected_keys) in questions {
        write_file(env.home.join("task"), format!("{question}\nSAY: done"));
        env.run_successfully("agent send a --file ../task");
        env.wait_for_state("a", "waiting");
        wait_for_hint(&env, "`inspan agent answer a`");
        let initial_bytes = env.get_received_bytes("a");
        env.run_successfully(&format!("agent answer a {option}"));
        env.run_successfully("agent wait a");
        assert_eq!(env.get_received_bytes("a"), initial_bytes + expected_keys);
    }
}

#[test]
fn agent_wait_dialog_without_options_suggests_attach() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    env.run_successfully("agent send a 'KEY: Press Enter to approve'");
    env.wait_for_state("a", "waiting");
    wait_for_hint(&env, "answer it with `inspan agent attach a`");
}

#[test]
fn agent_start_failing_program_suggests_same_name() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.broken]\ncommand = [\"false\"]");
    env.run_failing("agent start main --agent broken --name b", 1, "AGENT_EXITED_AT_START")
        .assert_stderr_contains("`inspan agent start main --agent broken --name b`");
}
