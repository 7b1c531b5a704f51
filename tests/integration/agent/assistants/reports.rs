//! Tests check-ins, and the replies and token totals that are read from transcripts.

use serde_json::json;

use super::{build_agent_command, run_as_agent, run_hook};
use crate::support::*;

#[test]
fn agent_check_in_outside_agent_fails() {
    let env = TestEnvironment::new();
    env.run_failing("agent check-in done all", 1, "CHECK_IN_OUTSIDE_AGENT");
}

#[test]
fn agent_check_in_invalid_summary_or_agent_fails() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent hooked --no-wait");
    run_as_agent(&env, "a", "--json agent check-in done ' '").assert_exit_code(2).assert_error_code("INVALID_ARGUMENT");
    env.spawn_command(build_agent_command(&env, "a", "--json agent check-in done x").env("INSPAN_AGENT", "b"))
        .wait_for_exit()
        .assert_exit_code(1)
        .assert_error_code("AGENT_NOT_FOUND");
}

#[test]
fn agent_check_in_is_listed_until_next_start() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    run_as_agent(&env, "a", "agent check-in Blocked 'no\nkey'").assert_exit_code(0);
    let row = env.get_agent_row("a");
    assert_eq!(
        json!([row["state"], row["check_in"]["state"], row["check_in"]["summary"]]),
        json!(["idle", "blocked", "no key"])
    );
    env.run_successfully("agent list").assert_stdout_contains("ago: no key");
    env.run_successfully("agent stop a");
    env.run_successfully("agent start a --agent hooked");
    assert!(env.get_agent_row("a")["check_in"].is_null());
}

#[test]
fn agent_check_in_with_only_project_store_succeeds() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let mut sandboxed_command = build_agent_command(&env, "a", "agent check-in done shipped");
    env.spawn_command(sandboxed_command.env("HOME", env.repo.join("README")).env("PATH", ""))
        .wait_for_exit()
        .assert_exit_code(0);
    assert_eq!(env.get_agent_row("a")["check_in"]["summary"], "shipped");
}

#[test]
fn agent_reply_growing_transcript_reads_complete_lines() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_failing("agent reply a", 1, "AGENT_REPLY_NOT_FOUND");
    env.run_successfully("agent usage").assert_stdout_contains("unknown");
    let session = env.wait_for_mock_launch("a")["session"].as_str().unwrap().to_owned();
    let transcript_path = env.home.join(format!("{session}.jsonl"));
    let payload = json!({"hook_event_name": "SessionStart", "source": "resume", "session_id": session, "transcript_path": transcript_path});
    run_hook(&env, build_agent_command(&env, "a", "internal hook"), payload);
    let format_entry = |id: &str, text: &str, output_tokens: u32| {
        let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": output_tokens});
        format!(
            "{}\n",
            json!({"type": "assistant", "message": {"id": id, "content": [{"text": text}], "usage": usage}})
        )
    };
    let transcript = format_entry("m1", "first", 1)
        + &format_entry("m1", "", 7)
        + "not json\n"
        + &format_entry("m2", "second\nline", 3);
    write_file(&transcript_path, &transcript[..transcript.len() - 20]);
    assert_eq!(env.run_successfully("agent reply a").stdout, "first\n");
    write_file(&transcript_path, transcript);
    env.run_successfully("agent stop a");
    assert_eq!(env.run_successfully("agent reply a").stdout, "second\nline\n");
    assert_eq!(env.get_list_row("agent usage", "a")["tokens"], json!({"input": 10, "cached": 200, "output": 10}));
}
