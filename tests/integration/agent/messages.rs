//! The wording of the errors of `inspan agent`. Other tests assert error codes.

use insta::assert_snapshot;

use super::delivery::{create_unsupervised_agent, spawn_queued_sender};
use crate::support::*;

#[test]
fn start_with_missing_program_matches_snapshot() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.absent]\ncommand = [\"no-such-program\"]");
    assert_snapshot!(env.run_inspan("agent start --agent absent"), @"
    error: cannot start `absent`: the program `no-such-program` was not found
    hint: install it, add its directory to `agent.path`, or set `command` under `[assistants.absent]` in ~/.config/inspan/config.toml
    [exit 1]
    ");
}

#[test]
fn start_with_failing_program_matches_snapshot() {
    let env = TestEnvironment::new();
    // With Claude Code's screen rules, the command observes the program until it exits.
    env.append_config(
        "[assistants.bad]\nextends = \"claude\"\ncommand = [\"sh\", \"-c\", \"echo no API key; exit 7\"]",
    );
    assert_snapshot!(env.run_inspan("agent start --agent bad"), @"
    error: agent `main` exited (exit status 7) as it started
      no API key
    hint: try again with `inspan agent start main --agent bad --name main`
    [exit 1]
    ");
}

#[test]
fn commands_at_dialog_match_snapshots() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent hooked -- --trust-dialog");
    env.wait_for_state("a", "waiting");
    assert_snapshot!(env.run_inspan("agent send a hello"), @"
    error: `a` is at a dialog (trust); nothing was typed
    hint: answer it in `inspan agent attach a`, or send with `--queue`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("agent send a hello --queue --wait --timeout 0"), @"
    error: timed out while `a` was waiting (trust); the prompt is still queued, so do not send it again
    hint: see it with `inspan agent queue a`
    [exit 4]
    ");
    assert_snapshot!(env.run_inspan("agent interrupt a"), @"
    error: `a` is waiting (trust); no key was pressed
    hint: inspect it with `inspan agent attach a`, or run `inspan agent stop a`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("agent wait a --timeout 0"), @"
    error: timed out: `a` is waiting (trust)
    hint: see them with `inspan agent list`
    [exit 4]
    ");
    assert_snapshot!(env.run_inspan("agent start a --agent hooked --name a"), @"
    error: an agent named `a` is already waiting (trust) in workspace `a`
    hint: choose another `--name`, or stop it with `inspan agent stop a`
    [exit 1]
    ");
}

#[test]
fn commands_with_exited_agent_match_snapshots() {
    let env = create_unsupervised_agent();
    assert_snapshot!(env.run_inspan("agent send a 'EXIT: 0' --wait"), @"
    error: the prompt arrived, but `a` exited (exit status 0) before it answered
    hint: see its last output with `inspan agent capture a`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("agent send a hello"), @"
    error: `a` has exited (exit status 0); nothing was typed
    hint: resume it with `inspan agent resume a`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("agent wait a"), @"
    error: `a` has exited (exit status 0)
    hint: see its last output with `inspan agent capture a`
    [exit 1]
    ");
}

#[test]
fn commands_with_failed_turn_match_snapshots() {
    let env = create_unsupervised_agent();
    assert_snapshot!(env.run_inspan("agent send a FAIL: --wait"), @"
    error: the prompt arrived, but the turn of `a` ended in an error: API Error: 500
    hint: inspect it with `inspan agent capture a`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("agent wait a"), @"
    a idle (error)
    error: the last turn of `a` ended in an error
    hint: inspect it with `inspan agent capture a`
    [exit 1]
    ");
}

#[test]
fn send_with_expired_timeout_matches_snapshots() {
    let env = create_unsupervised_agent();
    assert_snapshot!(env.run_inspan("agent send a 'SLEEP: 600' --wait --timeout 3s"), @"
    error: the prompt arrived, but `a` was still working when the timeout expired
    hint: keep waiting with `inspan agent wait a`
    [exit 4]
    ");
    assert_snapshot!(env.run_inspan("agent send a 'not now' --timeout 0"), @"
    error: timed out while `a` was working; nothing was typed
    hint: have it typed later with `inspan agent send a 'not now' --queue`
    [exit 4]
    ");
}

#[test]
fn send_with_interrupted_turn_matches_snapshot() {
    let env = create_unsupervised_agent();
    let sender = env.spawn_inspan("agent send a 'SLEEP: 600' --wait");
    env.wait_for_state("a", "working");
    env.run_tmux(&format!("send-keys -t {} Escape", env.get_pane_id("a")));
    let result = sender.wait_for_exit();
    assert_eq!(result.stdout, "");
    assert_snapshot!(result, @"
    error: the prompt arrived, but the turn of `a` was interrupted
    hint: inspect it with `inspan agent capture a`
    [exit 1]
    ");
}

#[test]
fn send_with_ignored_enter_matches_snapshots() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "--drop-enters 99");
    assert_snapshot!(env.run_inspan("agent send a one"), @"
    error: the prompt was pasted into `a`, but is not known to have arrived: it did not react to Enter, so the text may still be in its input
    hint: inspect it before you send it again: `inspan agent attach a`
    [exit 4]
    ");
    assert_snapshot!(env.run_inspan("agent send a two"), @r#"
    error: `a` has a draft in its input ("one"); nothing was typed
    hint: send or clear it in `inspan agent attach a`, or send with `--queue`
    [exit 3]
    "#);
}

#[test]
fn send_with_prompt_split_at_newline_matches_snapshot() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "--no-bracketed-paste");
    assert_snapshot!(env.run_inspan("agent send a 'one\ntwo'"), @"
    error: the prompt was pasted into `a`, but is not known to have arrived: it treated a line break as Enter, so it received a part, and the last line is still in its input
    hint: inspect it before you send it again: `inspan agent attach a`
    [exit 4]
    ");
}

#[test]
fn send_to_self_matches_snapshot() {
    let env = create_unsupervised_agent();
    let launch = env.wait_for_mock_launch("a");
    let mut command = env.build_inspan_command("agent send a again");
    command.env("INSPAN_LAUNCH", launch["env"]["INSPAN_LAUNCH"].as_str().unwrap());
    assert_snapshot!(env.spawn_command(&mut command).wait_for_exit(), @"
    error: an agent cannot wait for the end of its own turn
    hint: have it typed later with `inspan agent send a again --queue`
    [exit 3]
    ");
}

#[test]
fn send_queue_wait_with_cleared_queue_matches_snapshot() {
    let env = create_unsupervised_agent();
    let sender = spawn_queued_sender(&env, "");
    env.run_successfully("agent queue a --clear");
    assert_snapshot!(sender.wait_for_exit(), @"
    error: the prompt was dropped from the queue of `a`
    [exit 1]
    ");
}

#[test]
fn send_queue_wait_with_stopped_agent_matches_snapshot() {
    let env = create_unsupervised_agent();
    let sender = spawn_queued_sender(&env, "");
    env.run_successfully("agent stop a");
    assert_snapshot!(sender.wait_for_exit(), @"
    error: the prompt is not known to have reached `a`, and is kept as failed
    hint: see it with `inspan agent queue a`
    [exit 4]
    ");
}

#[test]
fn send_queue_wait_with_exited_agent_matches_snapshot() {
    let env = create_unsupervised_agent();
    env.run_successfully("agent send a 'UNTIL: go\nEXIT: 0'");
    let sender = env.spawn_inspan("agent send a hello --queue --wait");
    env.wait_for_agent("a", "a pending prompt", |row| row["pending_prompts"] == 1);
    env.resume_mock("go");
    assert_snapshot!(sender.wait_for_exit(), @"
    error: `a` has exited (exit status 0); the prompt is still queued
    hint: it is delivered after `inspan agent resume a`
    [exit 1]
    ");
}
