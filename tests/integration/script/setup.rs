//! The setup script, and the prompts that wait for it.

use crate::support::*;

/// Sets a setup script that blocks until `~/proceed` exists, and then fails if `~/fail` exists.
const SET_BLOCKING_SETUP: &str =
    "script set setup 'echo installing; until test -e ~/proceed; do sleep 0.05; done; test ! -e ~/fail'";

#[test]
fn workspace_new_with_running_setup_defers_first_prompt() {
    let env = TestEnvironment::new();
    env.run_successfully(SET_BLOCKING_SETUP);
    env.create_workspace("a", "--agent hooked --prompt hello");
    env.wait_for_agent("a", "blocked", |row| row["reason"] == "setup is running; 1 prompt pending");
    assert!(env.get_received_prompts("a").is_empty());

    write_file(env.home.join("proceed"), "");
    wait_until("the prompt", || env.get_received_prompts("a") == ["hello"]);
}

#[test]
fn workspace_logs_with_running_setup_follows_output_until_exit() {
    let env = TestEnvironment::new();
    env.run_successfully(SET_BLOCKING_SETUP);
    env.create_workspace("a", "");
    wait_until("the live output", || env.run_inspan("workspace logs a setup").stdout == "installing\n");

    let follower = env.spawn_inspan("workspace logs a --follow");
    write_file(env.home.join("proceed"), "");
    follower
        .wait_for_exit()
        .assert_exit_code(0)
        .assert_stdout_contains("installing")
        .assert_stderr_contains("setup succeeded");
}

#[test]
fn workspace_setup_when_killed_or_failed_blocks_prompts_until_skipped() {
    let env = TestEnvironment::new();
    env.run_successfully(SET_BLOCKING_SETUP);
    env.create_workspace("a", "--agent hooked --prompt hello");
    let panes = env.run_tmux("list-panes -a -F '#{window_name} #{pane_pid}'");
    env.send_signal("KILL", panes.lines().find_map(|line| line.strip_prefix("setup ")).unwrap());
    env.wait_for_agent("a", "blocked", |row| row["reason"] == "setup failed; 1 prompt pending");

    env.run_shell(&env.home, "touch proceed fail");
    env.run_failing("workspace setup a", 1, "SCRIPT_FAILED")
        .assert_stderr_contains("installing")
        .assert_stderr_contains("status 1");
    env.run_successfully("workspace list").assert_stderr_contains("the setup of `a` failed with status 1");
    assert!(env.get_received_prompts("a").is_empty());

    env.run_successfully("workspace setup a --skip");
    wait_until("the prompt", || env.get_received_prompts("a") == ["hello"]);
}

#[test]
fn workspace_new_at_max_setups_queues_setup() {
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nmax-setups = 1");
    // `mkdir` fails if two setups overlap.
    env.run_successfully(
        "script set setup 'mkdir ~/mutex; echo > ~/started; until test -e ~/proceed; do sleep 0.05; done; rmdir ~/mutex'",
    );
    env.create_workspace("a", "");
    wait_for_line(&env, "started");
    env.create_workspace("b", "");
    wait_for_setup_state(&env, "b", "queued");

    write_file(env.home.join("proceed"), "");
    wait_for_setup_state(&env, "b", "succeeded");
    wait_for_setup_state(&env, "a", "succeeded");
}

#[test]
fn tab_restart_with_failed_setup_runs_setup_again() {
    let env = TestEnvironment::new();
    env.run_successfully("script set setup 'test -e ~/proceed'");
    env.run_failing("workspace new a --wait-setup", 1, "SCRIPT_FAILED");
    let action_items = &env.run_json("status")["needs"];
    assert_eq!(collect_field_values(action_items, "kind"), ["setup"]);
    assert_eq!(action_items[0]["name"], "a");

    write_file(env.home.join("proceed"), "");
    env.run_successfully("tab restart setup --workspace a --yes");
    wait_for_setup_state(&env, "a", "succeeded");
}

#[test]
fn doctor_with_exited_setup_tab_reports_no_orphan() {
    let env = TestEnvironment::new();
    env.run_successfully("script set setup true");
    env.create_workspace("a", "--wait-setup");
    wait_until("the setup tab to exit", || env.get_list_row("tab list a", "setup")["state"] == "exited");
    env.run_successfully("doctor").assert_stdout_contains("orphans: none");
}
