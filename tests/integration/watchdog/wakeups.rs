//! The prompts that announce mail, and the conditions that postpone them.

use std::thread;
use std::time::Duration;

use super::helpers::*;
use crate::support::*;

/// Types text into the agent's input without submitting it, and waits until it is detected as a draft.
fn type_draft(env: &TestEnvironment, agent: &str, pane: &str) {
    env.run_tmux(&format!("send-keys -t {pane} -l 'half a line'"));
    env.wait_for_agent(agent, "a draft", |row| row["reason"] == "draft");
}

/// Sends three messages during a turn, and asserts that they cause one wake-up after it.
fn assert_single_wake_up_after_turn(assistant: &str) {
    let env = create_alerting_environment("");
    env.create_idle_agent("a", assistant, "");
    env.run_successfully("agent send a 'UNTIL: go'");
    wait_for_journal_text(&env, "it is working", 1);
    let bytes_before_mail = env.get_received_bytes("a");
    for arguments in ["one", "two", "three --urgent"] {
        env.run_successfully(&format!("mail send a {arguments}"));
    }
    wait_for_notifications(&env, "a has urgent mail, but is working\n");
    assert_eq!(env.get_received_bytes("a"), bytes_before_mail);
    assert_eq!(env.get_agent_row("a")["unread"], 3);

    env.resume_mock("go");
    wait_for_journal_text(&env, "the wake-up began a turn", 1);
    env.run_successfully("agent send a last --wait");
    assert_eq!(env.get_received_prompts("a"), ["UNTIL: go", NEW_MAIL_PROMPT, "last"]);

    let journal = env.run_successfully("watchdog journal").stdout;
    let expected_sequence = [
        "OBSERVE",
        "DECIDE  a          wait, because it is working",
        "STOP",
        "because it has 3 new messages",
        "ACT",
        "RESULT",
    ];
    let mut remainder = journal.as_str();
    for expected in expected_sequence {
        (_, remainder) = remainder.split_once(expected).unwrap_or_else(|| panic!("no {expected:?} in {journal}"));
    }
}

#[test]
fn watchdog_with_mail_during_hooked_turn_wakes_agent_once_afterwards() {
    assert_single_wake_up_after_turn("hooked");
}

#[test]
fn watchdog_with_mail_during_hookless_turn_wakes_agent_once_afterwards() {
    assert_single_wake_up_after_turn("plain");
}

#[test]
fn watchdog_with_draft_postpones_wake_up_until_submitted() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let pane = env.get_pane_id("a");
    type_draft(&env, "a", &pane);
    env.run_successfully("mail send a hello");
    wait_for_journal_text(&env, "there is a draft in its input", 1);
    assert_eq!(env.get_received_bytes("a"), "half a line");
    env.run_tmux(&format!("send-keys -t {pane} Enter"));
    wait_until("the wake-up", || env.get_received_prompts("a") == ["half a line", NEW_MAIL_PROMPT]);
}

#[test]
fn watchdog_with_draft_started_after_last_observation_does_not_type() {
    let env = TestEnvironment::new();
    for agent_count in 1..=3 {
        let name = format!("a{agent_count}");
        env.create_idle_agent(&name, "hooked", "");
        let pane = env.get_pane_id(&name);
        env.wait_for_badge(&name, "idle");
        type_draft(&env, &name, &pane);
        env.run_successfully(&format!("mail send {name} hello"));
        wait_for_journal_text(&env, "there is a draft in its input", agent_count);
    }
    let journal = env.run_successfully("watchdog journal").stdout;
    assert!(!journal.contains("by typing"), "{journal}");
}

#[test]
fn watchdog_with_urgent_mail_at_dialog_types_nothing() {
    let env = create_alerting_environment("stuck-after-seconds = 1");
    env.create_workspace("a", "--agent hooked --prompt DIALOG:");
    env.wait_for_badge("a", "waiting");
    env.run_successfully("mail send a now --urgent");
    wait_for_notifications(&env, "a has urgent mail, but is waiting\n");
    env.run_failing("agent wait a --timeout 4s", 4, "AGENT_WAIT_TIMED_OUT");
    assert_eq!(env.get_received_bytes("a"), "");
}

#[test]
fn watchdog_after_interrupt_postpones_wake_up_until_user_prompt() {
    let env = create_alerting_environment("interrupt-grace-seconds = 600");
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'SLEEP: 600'");
    env.run_successfully("mail send a hello");
    env.run_tmux(&format!("send-keys -t {} Escape", env.get_pane_id("a")));
    wait_for_journal_text(&env, "the user interrupted it", 1);
    env.run_successfully("agent send a mine");
    wait_until("the wake-up", || env.get_received_prompts("a") == ["SLEEP: 600", "mine", NEW_MAIL_PROMPT]);
}

#[test]
fn watchdog_after_missing_stop_hook_wakes_agent() {
    let env = create_alerting_environment("interrupt-grace-seconds = 1");
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a SILENT:");
    env.run_successfully("mail send a hello");
    wait_until("the wake-up", || env.get_received_prompts("a") == ["SILENT:", NEW_MAIL_PROMPT]);
}

#[test]
fn watchdog_while_paused_or_agent_stopped_postpones_wake_up() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("watchdog pause");
    env.run_successfully("mail send a hello");
    wait_for_journal_text(&env, "the watchdog is paused", 1);
    env.run_successfully("agent stop a");
    env.run_successfully("watchdog resume");
    assert_eq!(env.get_received_bytes("a"), "");
    env.run_successfully("agent resume a");
    wait_until("the wake-up", || env.get_received_prompts("a") == [NEW_MAIL_PROMPT]);
}

#[test]
fn watchdog_killed_during_wake_up_sends_one_prompt_per_message() {
    const MESSAGE_COUNT: usize = 15;
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    for index in 0..MESSAGE_COUNT {
        let pid = env.wait_for_watchdog_pid();
        env.run_successfully("mail send a hello");
        // The increasing delay makes the kill hit different steps of the wake-up.
        thread::sleep(Duration::from_millis(index as u64 * 6));
        env.send_signal("KILL", pid);
        wait_until("the watchdog to exit", || !is_process_running(pid));
        env.run_successfully("watchdog start");
        wait_for_journal_text(&env, "the wake-up began a turn", index + 1);
        env.run_successfully("agent wait a");
    }
    assert_eq!(env.get_received_prompts("a"), [NEW_MAIL_PROMPT; MESSAGE_COUNT]);
}
