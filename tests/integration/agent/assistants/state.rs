//! Tests state inference with misleading or missing evidence.

use std::time::UNIX_EPOCH;

use serde_json::json;

use super::{build_agent_command, run_hook};
use crate::support::*;

#[test]
fn agent_wait_turn_end_without_hook_returns() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'UNTIL: go\nSILENT:'");
    env.run_successfully("agent send a next --queue");
    assert_eq!(env.get_agent_row("a")["state"], "working");
    env.resume_mock("go");
    env.run_successfully("agent wait a --timeout 60s");
    assert_eq!(env.get_received_prompts("a")[1], "next");
}

#[test]
fn agent_wait_process_killed_during_turn_reports_exited() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'UNTIL: never'");
    env.send_signal("KILL", &env.wait_for_mock_launch("a")["pid"]);
    env.run_successfully("agent wait a --until exited --timeout 60s");
}

#[test]
fn agent_explain_reply_quoting_other_states_is_idle() {
    let env = TestEnvironment::new();
    let quote =
        r"Do you want to proceed?\n❯ 1. Yes\n  2. No\nesc to cancel\n✻ 429 rate limit · Retrying…\nesc to interrupt";
    for assistant in ["hooked", "plain"] {
        env.create_idle_agent(assistant, assistant, "");
        env.run_successfully(&format!("agent send {assistant} 'SAY: {quote}' --wait"))
            .assert_stdout_contains("rate limit");
        let explanation = env.run_json(&format!("agent explain {assistant}"));
        assert_eq!(json!([explanation["state"], explanation["safe_to_type"]]), json!(["idle", true]), "{explanation}");
    }
}

#[test]
fn internal_hook_from_child_session_or_earlier_launch_is_ignored() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a hello --wait");
    let session = env.wait_for_mock_launch("a")["session"].clone();
    let earlier_launch_hook = build_agent_command(&env, "a", "internal hook");
    env.run_successfully("agent restart a");
    let mut send_command = env.spawn_inspan("agent send a 'UNTIL: go\nSAY: own' --wait");
    env.wait_for_state("a", "working");
    let build_payload = |name: &str, session| json!({"hook_event_name": name, "session_id": session, "last_assistant_message": "other"});
    run_hook(&env, earlier_launch_hook, build_payload("Stop", session.clone()));
    for name in ["SessionStart", "UserPromptSubmit", "Stop"] {
        run_hook(&env, build_agent_command(&env, "a", "internal hook"), build_payload(name, json!("a-child-session")));
    }
    env.run_successfully("agent explain a").assert_stdout_contains("hooks: working");
    assert!(!send_command.has_exited());
    env.resume_mock("go");
    assert_eq!(send_command.wait_for_exit().stdout, "own\n");
    assert_eq!(env.run_json("agent restart a")[0]["conversation"], session);
}

#[test]
fn agent_list_redraw_without_content_change_stays_idle() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    let pane_id = env.get_pane_id("a");
    let get_activity_time =
        || env.run_tmux(&format!("display -p -t {pane_id} '#{{window_activity}}'")).parse::<u64>().unwrap();
    wait_until("the inactivity timeout to expire", || {
        UNIX_EPOCH.elapsed().unwrap().as_secs() > get_activity_time() + 3
    });
    assert_eq!(env.get_agent_row("a")["state"], "idle");
    let tty = env.run_tmux(&format!("display -p -t {pane_id} '#{{pane_tty}}'"));
    let initial_activity_time = get_activity_time();
    env.run_tmux(&format!("resize-window -t {pane_id} -x 70 -y 20"));
    env.run_shell(&env.home, &format!(r"printf '\r> ' > {tty}"));
    wait_until("the redraw", || get_activity_time() > initial_activity_time);
    assert_eq!(env.get_agent_row("a")["state"], "idle");
}

#[test]
fn agent_send_agent_name_or_unquoted_words_as_prompt_sends_nothing() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    env.create_workspace("docs", "--agent plain --no-wait");
    env.run_failing("agent send a docs", 2, "PROMPT_ARGUMENT_MISSING");
    env.run_failing("agent send a Add a test", 1, "AGENT_NOT_FOUND").assert_stderr_contains("in quotes");
    assert_eq!(env.get_received_bytes("a"), "");
}
