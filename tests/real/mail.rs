//! The watchdog's wake-ups and restarts with real assistants.

use std::time::Instant;

use crate::rig::{Rig, real_tests};
use crate::support::*;

/// Waits until `count` wake-ups have started a turn of agent `a`, and returns the route of each.
#[track_caller]
fn wait_for_wake_ups(rig: &Rig, count: usize) -> Vec<String> {
    let started_at = Instant::now();
    let journal = wait_for("a wake-up", || {
        let journal = rig.run_successfully("watchdog journal").stdout;
        // Fails before `wait_for` does, to print the journal and the screen.
        assert!(started_at.elapsed() < WAIT_TIMEOUT / 2, "{journal}\n{}", rig.capture_screen("a"));
        (journal.matches("the wake-up began a turn").count() >= count).then_some(journal)
    });
    rig.run_successfully("agent wait a");
    journal.lines().filter_map(|line| Some(line.split_once("send the wake-up ")?.1.to_owned())).collect()
}

real_tests!(mail_send_in_each_agent_state_wakes_by_expected_route: claude, codex);
fn mail_send_in_each_agent_state_wakes_by_expected_route(rig: &Rig) {
    rig.create_trusted_agent("a");
    let first_prompt = rig.make_unique_text("hello");
    rig.send_prompt("a", &first_prompt, "--wait");
    rig.run_successfully("mail send a 'while idle'");
    wait_for_wake_ups(rig, 1);

    let send_command = rig.spawn_inspan("agent send a 'SLEEP: 4' --wait");
    rig.wait_for_state("a", "working");
    rig.run_successfully("mail send a 'while working'");
    rig.run_successfully("mail send a 'and again'");
    send_command.wait_for_exit().assert_exit_code(0).assert_stdout_contains("tick");
    wait_for_wake_ups(rig, 2);

    rig.press_keys("a", "-l 'half a line'");
    rig.wait_for_reason("a", "draft");
    rig.run_successfully("mail send a 'behind a draft'");
    let routes = wait_for_wake_ups(rig, 3);
    assert!(rig.capture_screen("a").contains("half a line"));
    assert!(rig.get_agent_row("a")["reason"].as_str().unwrap().starts_with("draft"));
    let expected_routes = match rig.assistant {
        "claude" => ["through its waiting hook"; 3],
        _ => ["by typing", "by its hook, at the end of this turn", "through its own queue, behind the draft"],
    };
    assert_eq!(routes, expected_routes, "{}", rig.run_successfully("watchdog journal"));

    let request_log = rig.read_request_log();
    let is_wake_up = |request: &&str| request.contains(&first_prompt) && request.contains("You have mail");
    let last_request = request_log.lines().rfind(is_wake_up).unwrap();
    assert!(last_request.matches("You have mail").count() >= 3);
    assert!(!last_request.contains("half a line"));
}

real_tests!(watchdog_after_agent_crash_resumes_conversation: claude, codex);
fn watchdog_after_agent_crash_resumes_conversation(rig: &Rig) {
    rig.create_trusted_agent("a");
    let first_prompt = rig.make_unique_text("remember this");
    rig.send_prompt("a", &first_prompt, "--wait");
    rig.send_prompt("a", "SLEEP: 600", "");
    rig.wait_for_badge("a", "working");
    rig.kill_agent_process();
    let is_continuation = |request: &str| request.contains(&first_prompt) && request.contains("was restarted");
    wait_until("the continuation prompt", || rig.read_request_log().lines().any(is_continuation));
}
