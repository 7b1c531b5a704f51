//! `tab restart`.

use super::helpers::{list_tab_names, start_server};
use crate::support::*;

#[test]
fn restart_with_command_tab_replaces_process() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    let first_pid = start_server(&env);
    env.run_successfully("tab restart -w a server --yes");
    wait_until("a new server", || wait_for_line(&env, "pid") != first_pid);
    assert!(!is_process_running(first_pid));
    assert_eq!(list_tab_names(&env), ["shell*", "server"]);
}

#[test]
fn restart_with_agent_tab_resumes_conversation() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("agent start a --agent hooked");
    env.run_successfully("agent send a hello --wait");
    let first_launch = env.wait_for_mock_launch("a");
    env.run_successfully("tab restart a");
    wait_until("a new agent", || env.wait_for_mock_launch("a")["pid"] != first_launch["pid"]);
    assert_eq!(env.wait_for_mock_launch("a")["session"], first_launch["session"]);
}

#[test]
fn restart_with_script_tab_replaces_process() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("script set run 'echo $$ > ~/pid; exec sleep 600'");
    env.run_successfully("workspace run a");
    let first_pid = wait_for_line(&env, "pid");
    env.run_successfully("tab restart -w a run");
    wait_until("a new run", || wait_for_line(&env, "pid") != first_pid);
    assert!(!is_process_running(first_pid));
}
