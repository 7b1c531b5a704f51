//! `inspan status`.

use serde_json::Value;

use super::helpers::*;
use crate::support::*;

/// Returns the kind and the command of each action item.
fn list_action_items(env: &TestEnvironment) -> Vec<String> {
    let format_item =
        |item: &Value| format!("{} {}", item["kind"].as_str().unwrap(), item["command"].as_str().unwrap());
    env.run_json("status")["needs"].as_array().unwrap().iter().map(format_item).collect()
}

/// Creates agents in six states, and asserts that `status` and `agent next` order them by urgency.
fn assert_agents_ordered_by_urgency(env: &TestEnvironment) {
    for (name, prompt) in [("done", "hello"), ("asks", "DIALOG:"), ("fails", "FAIL:"), ("busy", "SLEEP: 600")] {
        env.create_workspace(name, &format!("--agent hooked --prompt '{prompt}'"));
    }
    env.create_idle_agent("rings", "hooked", "");
    let tty_path = env.run_tmux(&format!("display -p -t {} '#{{pane_tty}}'", env.get_pane_id("rings")));
    env.run_shell(&env.home, &format!("printf '\\a' > {tty_path}"));
    env.create_idle_agent("fresh", "hooked", "");
    let expected_items = [
        "waiting inspan agent attach asks",
        "bell inspan agent attach rings",
        "error inspan agent attach fails",
        "done inspan agent attach done",
    ];
    wait_until("the action items", || list_action_items(env) == expected_items);
    let output = env
        .run_successfully("")
        .assert_stdout_contains("1 agent working: busy ")
        .assert_stdout_contains("1 agent idle: fresh ")
        .stdout;
    assert!(output.lines().nth(1).unwrap().starts_with("asks       waiting"), "{output}");
    env.run_inspan_in(&env.home, "status").assert_stdout_contains("inspan --project shop agent attach asks");
    assert_eq!(env.run_successfully("agent next").stdout, "asks\n");
}

#[test]
fn status_with_watchdog_orders_items_by_urgency() {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog start");
    assert_agents_ordered_by_urgency(&env);
}

#[test]
fn status_without_watchdog_orders_items_by_urgency() {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog stop");
    assert_agents_ordered_by_urgency(&env);
}

#[test]
fn status_with_exited_agents_lists_only_crash() {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog stop");
    for name in ["crashes", "quits", "stopped", "closed"] {
        env.create_idle_agent(name, "hooked", "");
    }
    env.run_inspan("agent send crashes 'EXIT: 9'");
    env.run_inspan("agent send quits 'EXIT: 0'");
    env.run_successfully("agent stop stopped");
    env.run_tmux(&format!("kill-pane -t {}", env.get_pane_id("closed")));
    env.run_successfully("agent wait crashes quits closed --until exited");
    assert_eq!(list_action_items(&env), ["crashed inspan agent resume crashes"]);
}

#[test]
fn status_after_quit_and_server_exit_lists_no_crash() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_inspan("agent send a 'EXIT: 0'");
    wait_until("the `agent.exited` event", || env.list_event_kinds("a").contains(&"agent.exited".into()));
    env.run_tmux("kill-server");
    env.wait_for_agent("a", "without a server", |row| row["reason"] == "its tmux server is gone");
    assert_eq!(env.run_json("status")["needs"], serde_json::json!([]));
}

#[test]
fn status_after_turn_end_lists_forecast_conflict() {
    let env = TestEnvironment::new();
    write_file(env.create_idle_agent("a", "hooked", "").join("README"), "first version");
    write_file(env.create_workspace("b", "").join("README"), "second version");
    env.run_successfully("plugin load");
    env.run_successfully("agent send a hello --wait");
    wait_until("the conflict", || env.run_successfully("status").stdout.contains("with b in README"));
    let read_conflict_count = || env.run_tmux("show -gqv @inspan_count_conflicts");
    wait_until("a conflict count of 1", || read_conflict_count() == "1");
    env.run_successfully("workspace remove b --force --yes");
    wait_until("a conflict count of 0", || matches!(read_conflict_count().as_str(), "" | "0"));
}

#[test]
fn status_with_blocked_agent_failed_setup_and_mail_lists_runnable_commands() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully(
        "agent send a 'RUN: inspan mail send human hi; inspan agent check-in blocked \"needs a key\"' --wait",
    );
    env.run_successfully("script set setup false");
    env.run_inspan("workspace new b");
    wait_until("three action items", || list_action_items(&env).len() == 3);
    let items = env.run_json("status")["needs"].take();
    assert_eq!([0, 1, 2].map(|index| items[index]["kind"].as_str().unwrap()), ["blocked", "setup", "mail"]);
    for index in [1, 2] {
        env.run_successfully(items[index]["command"].as_str().unwrap().strip_prefix("inspan ").unwrap());
    }
}

#[test]
fn status_with_unread_input_lists_stuck_agent_with_age() {
    let env = create_alerting_environment("");
    env.append_config(
        "[assistants.unresponsive]\ncommand = [\"sh\", \"-c\", \"stty raw -echo; printf '> '; exec sleep 900\"]",
    );
    env.create_idle_agent("a", "unresponsive", "");
    env.run_successfully("mail send a hello");
    env.wait_for_badge("a", "alert");
    let output = env.run_successfully("status").stdout;
    let cells: Vec<&str> = output.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(cells[1], "stuck", "{output}");
    assert!(cells[2].trim_end_matches('s').parse::<u32>().unwrap() >= 10, "{output}");
}

#[test]
fn status_with_damaged_database_warns_and_shows_other_projects() {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog stop");
    env.init_repo(&env.home.join("other"));
    env.run_successfully("-C ../other workspace new b --agent hooked");
    let store_directory = get_store_directory(&env);
    env.create_idle_agent("a", "hooked", "");
    env.run_shell(&store_directory, "rm -f project.db-*; : > project.db");
    let warning = "cannot read project `other`";
    env.run_successfully("status")
        .assert_stderr_contains(warning)
        .assert_stderr_contains("is damaged")
        .assert_stdout_contains("1 agent idle: a")
        .assert_stdout_contains("1 agent unknown: other/b");
    env.run_successfully("agent list --all").assert_stderr_contains(warning).assert_stdout_contains("shop/a");
}
