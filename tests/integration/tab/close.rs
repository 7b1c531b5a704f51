//! `tab close`.

use super::helpers::{list_tab_names, start_server};
use crate::support::*;

#[test]
fn close_with_running_program_requires_confirmation() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    let pid = start_server(&env);
    env.run_failing("tab close -w a server", 3, "CONFIRMATION_REQUIRED")
        .assert_stderr_contains("A program is running in it");
    env.run_successfully("tab close -w a server --yes");
    assert!(!is_process_running(pid));
}

#[test]
fn close_with_idle_shell_needs_no_confirmation() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    wait_until("the shell's prompt", || !env.run_successfully("tab transcript -w a shell").stdout.trim().is_empty());
    env.run_successfully("tab close -w a shell");
    assert!(list_tab_names(&env).is_empty());
}

#[test]
fn close_with_working_agent_requires_confirmation() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'SLEEP: 600'");
    env.run_failing("tab close a", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("Its agent is working");
    env.run_successfully("tab close a --yes");
    assert_eq!(env.get_agent_row("a")["reason"], "stopped");
}

#[test]
fn close_with_split_user_window_includes_every_pane() {
    let env = TestEnvironment::new();
    let directory = env.create_idle_agent("a", "hooked", "");
    let session = env.run_tmux(&format!("display -p -t {} '#{{session_id}}'", env.get_pane_id("a")));
    let window = env.run_tmux(&format!("new-window -d -n mine -t '{session}:' -P -F '#{{window_id}}'"));
    let split_pane = env.run_tmux(&format!("split-window -d -t {window} -P -F '#{{pane_id}}' sleep 600"));
    env.run_failing("tab close mine -w a", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("--yes");

    let server = env.run_tmux("display -p '#{socket_path},#{pid},0'");
    let mut command = env.build_inspan_command("tab close --yes");
    command.current_dir(directory).env("TMUX", server).env("TMUX_PANE", split_pane);
    env.spawn_command(&mut command).wait_for_exit().assert_stderr_contains("`mine`");
    assert_eq!(list_tab_names(&env), ["a*"]);
}
