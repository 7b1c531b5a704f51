//! `tab detach` and `tab attach`.

use super::helpers::{list_tab_names, open_user_window, start_server};
use crate::support::*;

#[test]
fn detach_with_only_tab_keeps_session_and_agent_running() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("tab detach a");
    assert_eq!(list_tab_names(&env), ["shell*", "a"]);
    assert_eq!(env.get_list_row("tab list a", "a")["detached"], true);
    env.run_successfully("agent send a hello --wait");
}

#[test]
fn detach_with_user_window_is_refused() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    open_user_window(&env, "mine");
    env.run_failing("tab detach -w a mine", 3, "TAB_NOT_MANAGED").assert_stderr_contains("tmux move-window");
}

#[test]
fn attach_with_two_detached_tabs_selects_named_one() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("tab detach a");
    start_server(&env);
    env.run_successfully("tab detach -w a server");
    env.run_successfully("tab attach a");
    assert_eq!(list_tab_names(&env), ["a*", "shell", "server"]);
}

#[test]
fn workspace_remove_with_detached_tab_closes_it() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    let pid = start_server(&env);
    env.run_successfully("tab detach -w a server");
    env.run_successfully("workspace remove a --yes");
    assert!(!is_process_running(pid));
    assert_eq!(env.try_run_tmux("list-sessions").stdout, "");
}
