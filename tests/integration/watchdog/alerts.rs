//! The alerts for agents that need the user without an open dialog.

use super::helpers::*;
use crate::support::*;

#[test]
fn watchdog_with_mail_loop_throttles_prompts_at_wake_limit() {
    let env = create_alerting_environment("max-wakes = 4");
    for (name, peer) in [("ping", "pong"), ("pong", "ping")] {
        let options = format!("--on-wake 'inspan mail inbox --archive; inspan mail send {peer} again'");
        env.create_idle_agent(name, "hooked", &options);
    }
    env.run_successfully("mail send ping go --as pong");
    wait_until("the wake limit alert", || read_notifications(&env).contains("was woken 4 times in ten minutes"));
    env.run_successfully("status").assert_stdout_contains("blocked").assert_stdout_contains("throttled");
    assert!(env.get_received_prompts("ping").len() <= 4);
    assert!(env.get_received_prompts("pong").len() <= 4);
}

#[test]
fn watchdog_reports_stalled_turn_but_not_long_build_or_usage_limit() {
    let env = create_alerting_environment("stuck-after-seconds = 3");
    env.append_config(
        "[[assistants.hooked.screen.rules]]\nstate = \"idle\"\nreason = \"rate limit\"\nstatus = \"usage limit\"",
    );
    for name in ["builds", "limited", "frozen"] {
        env.create_idle_agent(name, "hooked", "");
    }
    env.run_successfully("agent send builds 'RUN: sleep 600'");
    env.run_successfully("agent send limited 'SAY: usage limit reached' --wait");
    env.wait_for_agent("limited", "rate limited", |row| row["reason"] == "rate limit");
    env.run_successfully("mail send builds,limited hello --as frozen");
    env.run_successfully("agent send frozen FREEZE:");
    wait_until("an alert", || !read_notifications(&env).is_empty());
    wait_for_journal_text(&env, "it is at a usage limit", 1);
    assert_eq!(read_notifications(&env), "frozen is stuck: its turn produces no output\n");
    for name in ["builds", "limited"] {
        assert_eq!(env.get_received_prompts(name).len(), 1, "{name}");
        assert!(is_process_running(&env.wait_for_mock_launch(name)["pid"]), "{name}");
    }
}

#[test]
fn watchdog_with_mail_for_user_sends_alert() {
    let env = create_alerting_environment("");
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'RUN: inspan mail send human hi' --wait");
    wait_for_notifications(&env, "a sent you mail\n");
}

#[test]
fn watchdog_with_blocked_check_in_shows_alert_badge_until_next_prompt() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'RUN: inspan agent check-in blocked \"needs a key\"' --wait");
    env.wait_for_badge("a", "alert");
    env.run_successfully("agent send a 'here it is' --wait");
    env.wait_for_badge("a", "done");
}
