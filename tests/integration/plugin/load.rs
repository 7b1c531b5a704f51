//! `plugin load`.

use super::helpers::*;
use crate::support::*;

/// Creates an environment with a running tmux server that has not loaded the plugin.
fn create_environment_with_server() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.run_tmux("new-session -d -s mine sleep 600");
    env
}

/// Runs the plugin's script, and returns the resulting settings.
fn load_plugin(env: &TestEnvironment) -> String {
    env.run_tmux(&format!("run-shell {PLUGIN_SCRIPT}"));
    env.run_tmux(SHOW_ALL_SETTINGS)
}

/// Splits `text` into lines, and collapses the whitespace with which tmux aligns columns.
fn normalize_lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn get_prefix_binding(env: &TestEnvironment, key: &str) -> String {
    env.try_run_tmux(&format!("list-keys -T prefix {key}")).stdout
}

#[test]
fn load_with_default_settings_changes_only_own_options_and_status_length() {
    let env = create_environment_with_server();
    let original_lines = normalize_lines(&env.run_tmux(SHOW_ALL_SETTINGS));
    let mut changed_lines = normalize_lines(&load_plugin(&env));
    changed_lines.retain(|line| !original_lines.contains(line) && !line.contains("inspan"));
    assert_eq!(changed_lines, ["status-right-length 140"]);
}

#[test]
fn load_when_repeated_changes_nothing() {
    let env = create_environment_with_server();
    let first_settings = load_plugin(&env);
    assert_eq!(load_plugin(&env), first_settings);
}

#[test]
fn watchdog_on_exit_restores_loaded_settings() {
    let env = create_environment_with_server();
    let loaded_settings = load_plugin(&env);
    env.create_workspace("a", "--agent hooked --prompt hello");
    wait_until("the summary", || env.run_tmux("show -gqv @inspan_count_done") == "1");
    let watchdog_pid = env.wait_for_watchdog_pid();
    env.run_successfully("workspace remove a --yes");
    wait_until("the watchdog to exit", || !is_process_running(watchdog_pid));
    assert_eq!(env.run_tmux(SHOW_ALL_SETTINGS), loaded_settings);
}

#[test]
fn load_without_server_fails() {
    TestEnvironment::new().run_failing("plugin load", 1, "PLUGIN_SERVER_NOT_RUNNING");
}

#[test]
fn load_with_default_key_bound_keeps_user_binding() {
    let env = create_environment_with_server();
    env.run_tmux("bind a send-prefix");
    env.run_failing("plugin load", 1, "PLUGIN_KEY_ALREADY_BOUND").assert_stderr_contains("@inspan_key");
    assert!(get_prefix_binding(&env, "a").contains("send-prefix"));
}

#[test]
fn load_with_changed_key_unbinds_previous_key() {
    let env = create_environment_with_server();
    env.run_tmux("bind a send-prefix");
    for key in ["g", "C-g"] {
        env.run_tmux(&format!("set -g @inspan_key {key}"));
        env.run_successfully("plugin load");
    }
    assert!(get_prefix_binding(&env, "C-g").contains("switch-client -T inspan"));
    assert_eq!(get_prefix_binding(&env, "g"), "");
}

#[test]
fn load_with_status_off_keeps_status_line() {
    let env = create_environment_with_server();
    env.run_tmux("set -g @inspan_status off");
    let original_format = env.run_tmux("show -gv status-right");
    env.run_successfully("plugin load");
    assert_eq!(env.run_tmux("show -gv status-right"), original_format);
}
