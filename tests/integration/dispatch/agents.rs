//! Agents that fail, crash, open a dialog or exceed the time limit.

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_after_api_error_prompts_agent_to_continue() {
    for assistant in ["hooked", "plain"] {
        let env = TestEnvironment::new();
        add_scripted_card(&env, "Flaky", "RUN: touch half\nFAIL:", "");
        env.run_successfully(&format!("{} --no-check --retry-delay 10ms", format_dispatch_command(assistant)))
            .assert_stderr_contains("an API error");
        assert!(env.get_received_prompts("card-1")[1].contains("go on"));
    }
}

#[test]
fn dispatch_with_interrupted_turn_escalates_after_dialog_limit() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Interrupted", "RUN: touch a\nSILENT:", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check --dialog-limit 200ms"), 1, "DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "interrupted");
    assert_eq!(env.run_git("ls-files"), "README");
}

#[test]
fn dispatch_with_unanswered_dialog_escalates_without_stopping_agent() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Asking", "RUN: touch b\nDIALOG:", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check --dialog-limit 200ms"), 1, "DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "dialog (permission) that nobody answered");
    assert_eq!(env.get_received_bytes("card-1"), "");
    assert_eq!(env.get_agent_row("card-1")["state"], "waiting");
    assert_eq!(env.run_git("ls-files"), "README");
}

#[test]
fn dispatch_at_time_limit_escalates_and_stops_agent() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Endless", "RUN: touch c\nUNTIL: never", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check --time-limit 1s"), 1, "DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "time limit of 1s");
    assert_eq!(env.get_agent_row("card-1")["state"], "exited");
    assert_eq!(env.run_git("ls-files"), "README");
}

#[test]
fn dispatch_with_unanswered_trust_dialog_leaves_job_for_next_run() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "One", "RUN: touch one", "");
    add_scripted_card(&env, "Two", "RUN: touch two", "");
    let command = format!("{DISPATCH_COMMAND} --no-check --dialog-limit 1s");
    env.run_failing(&format!("{command} -- --trust-dialog"), 3, "DISPATCH_TRUST_DIALOG_TIMED_OUT")
        .assert_stderr_contains("inspan agent attach card-1");
    assert_eq!(list_job_states(&env), ["waiting"]);
    assert_eq!(env.get_received_bytes("card-1"), "");

    env.run_successfully("agent answer card-1 1");
    env.run_successfully(&command).assert_stderr_contains("2 landed");
    assert_eq!(env.get_received_prompts("card-1").len(), 1);
}

#[test]
fn dispatch_after_agent_crash_resumes_with_or_without_watchdog() {
    for (assistant, watchdog_verb) in [("hooked", "start"), ("hooked", "stop"), ("plain", "stop")] {
        let env = TestEnvironment::new();
        env.run_successfully(&format!("watchdog {watchdog_verb}"));
        add_scripted_card(&env, "Crash", "RUN: test -e half || { touch half; kill -9 $PPID; }", "");
        let command = format!("{} --no-check -- --each-turn 'RUN: touch whole'", format_dispatch_command(assistant));
        env.run_successfully(&command).assert_stderr_contains("is prompted to continue");
        assert_eq!(env.run_git("ls-files"), "README\nhalf\nwhole");
    }
}

#[test]
fn dispatch_with_one_shot_assistant_restarts_it_for_rework() {
    let env = TestEnvironment::new();
    let program = env.home.join("once");
    write_script(&program, r#"case "$1" in *"check "*failed*) touch fixed;; *) touch begun;; esac"#);
    env.append_config(&format!("[assistants.once]\ncommand = [{program:?}]\nprompt = ['{{prompt}}']"));
    env.run_successfully("board add 'Do it once'");
    env.run_successfully(&format!("{} --check 'test -e fixed'", format_dispatch_command("once")));
    assert_eq!(env.run_git("ls-files"), "README\nbegun\nfixed");
}
