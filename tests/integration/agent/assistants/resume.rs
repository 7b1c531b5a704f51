//! Tests `agent resume` and `agent restart`.

use super::{get_launch_arguments, get_option_value};
use crate::support::*;

/// Kills the tmux server, and waits until `agents` have exited.
fn kill_tmux_server(env: &TestEnvironment, agents: &[&str]) {
    env.run_tmux("kill-server");
    for agent in agents {
        env.wait_for_state(agent, "exited");
    }
}

#[test]
fn agent_resume_shared_worktree_restores_each_conversation() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "--title first");
    for options in [
        "b --agent hooked -- --title second --resume an-older-one",
        "new --agent hooked",
        "tool --agent plain",
        "off --agent hooked",
    ] {
        env.run_successfully(&format!("agent start a --name {options}"));
    }
    env.run_successfully("agent send a b hello --wait");
    env.run_successfully("agent stop off");
    let sessions = ["a", "b"].map(|name| env.wait_for_mock_launch(name)["session"].as_str().map(String::from));
    for _ in 0..2 {
        kill_tmux_server(&env, &["a", "b", "new", "tool"]);
        env.run_successfully("agent resume --all")
            .assert_stderr_contains("`a` is back in its conversation")
            .assert_stderr_contains("`new` is back, in a new conversation: no earlier one")
            .assert_stderr_contains("`tool` is back, in a new conversation: inspan cannot resume");
        assert_eq!(["a", "b"].map(|name| get_option_value(&env, name, "--resume")), sessions);
    }
    assert_eq!(["a", "b"].map(|name| get_option_value(&env, name, "--title").unwrap()), ["first", "second"]);
    assert_eq!(get_launch_arguments(&env, "b").iter().filter(|argument| *argument == "--resume").count(), 1);
    assert_eq!(
        (get_option_value(&env, "new", "--resume"), &env.get_agent_row("off")["state"]),
        (None, &"exited".into())
    );
    let pane_id = env.get_pane_id("a");
    env.run_successfully("agent resume a off")
        .assert_stderr_contains("`a` is running already")
        .assert_stderr_contains("`off` is back");
    assert_eq!(env.get_pane_id("a"), pane_id);
}

#[test]
fn agent_restart_without_hooks_reuses_generated_conversation_id() {
    let env = TestEnvironment::new();
    env.append_config(&format!("[assistants.pi]\ncommand = [{:?}, \"-S\", {MOCK_AGENT_SCRIPT:?}]", *PYTHON_EXECUTABLE));
    env.create_idle_agent("a", "pi", "");
    let id = get_option_value(&env, "a", "--session-id").unwrap();
    assert!(read_file(get_option_value(&env, "a", "--append-system-prompt").unwrap()).starts_with("You are `a`"));
    assert_eq!(env.run_json("agent restart a")[0]["conversation"], id);
    env.wait_for_state("a", "idle");
    assert_eq!(get_option_value(&env, "a", "--session-id"), Some(id));
}

#[test]
fn agent_resume_after_server_loss_delivers_queued_prompts() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    for line in ["agent send a 'UNTIL: never'", "agent send a one --queue", "agent send a two --queue"] {
        env.run_successfully(line);
    }
    kill_tmux_server(&env, &["a"]);
    assert_eq!(env.get_agent_row("a")["pending_prompts"], 2);
    env.run_successfully("agent resume --all");
    env.run_successfully("agent wait a");
    assert_eq!(env.get_received_prompts("a"), ["UNTIL: never", "one", "two"]);
}

#[test]
fn agent_restart_invalid_conversation_id_keeps_agent_running() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a hello --wait");
    let launch = env.wait_for_mock_launch("a");
    env.open_project_db().execute("UPDATE runs SET conversation = '--not-an-id'", []).unwrap();
    env.run_failing("agent restart a", 1, "AGENT_CONVERSATION_UNAVAILABLE")
        .assert_stderr_contains("`--not-an-id`")
        .assert_stderr_contains("restart a --fresh");
    assert!(is_process_running(&launch["pid"]));
    env.run_successfully("agent restart a --fresh");
    assert!(!is_process_running(&launch["pid"]) && get_option_value(&env, "a", "--resume").is_none());
    assert_eq!(env.run_tmux("list-panes -a -F '#{pane_id}'"), env.get_pane_id("a"));
}

#[test]
fn agent_resume_one_failure_resumes_others() {
    let env = TestEnvironment::new();
    let workspace_directory = env.create_idle_agent("a", "hooked", "");
    env.create_idle_agent("b", "hooked", "");
    kill_tmux_server(&env, &["a", "b"]);
    std::fs::rename(workspace_directory, env.home.join("moved")).unwrap();
    env.run_failing("agent resume --all", 1, "WORKSPACE_DIRECTORY_MISSING").assert_stderr_contains("cannot resume `a`");
    assert_eq!(env.get_agent_row("b")["state"], "idle");
}
