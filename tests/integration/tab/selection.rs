//! `tab list`, `select`, `next`, `prev` and `rename`.

use std::path::PathBuf;

use insta::assert_snapshot;

use super::helpers::{list_tab_names, open_user_window};
use crate::support::*;

/// Creates a workspace with an agent, two shells and a window of the user's. Returns its directory.
fn create_workspace_with_four_tabs(env: &TestEnvironment) -> PathBuf {
    let directory = env.create_idle_agent("a", "hooked", "");
    env.run_successfully("tab new a");
    env.run_successfully("tab new a");
    open_user_window(env, "my own");
    directory
}

#[test]
fn list_with_user_window_includes_it() {
    let env = TestEnvironment::new();
    create_workspace_with_four_tabs(&env);
    assert_snapshot!(env.run_inspan("tab list a"), @r"
    #   NAME     KIND   STATE    PANE
    0*  a        agent  running  %0
    1   shell    shell  running  %1
    2   shell-2  shell  running  %2
    3   my own   shell  running  %3
    ");
}

#[test]
fn list_with_delimiters_in_tmux_names_includes_pane() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    std::os::unix::fs::symlink(which::which("sleep").unwrap(), directory.join("x|\ny")).unwrap();
    let tab = env.run_json("tab new -w a --name odd -- sh -c 'exec ./x?*y 600'");
    let pane = tab["pane"].as_str().unwrap();
    wait_until("the program", || {
        env.run_tmux(&format!("display -p -t {pane} '#{{pane_current_command}}'")).contains("x|")
    });
    env.run_tmux(&format!("rename-session -t {pane} 'b|c' \\; select-pane -t {pane} -T 'd|e:f'"));
    assert_eq!(list_tab_names(&env), ["shell*", "odd"]);
}

#[test]
fn select_by_direction_index_or_name_changes_current_tab() {
    let env = TestEnvironment::new();
    let directory = create_workspace_with_four_tabs(&env);
    for (verb, expected) in [("prev", "my own*"), ("next", "a*"), ("select 2", "shell-2*"), ("select SHELL", "shell*")]
    {
        env.run_inspan_in(&directory, &format!("tab {verb}")).assert_exit_code(0);
        assert!(list_tab_names(&env).contains(&expected.into()), "{verb}");
    }
}

#[test]
fn select_without_unique_match_fails() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    open_user_window(&env, "shell");
    env.run_failing("tab select -w a nope", 1, "TAB_NOT_FOUND").assert_stderr_contains("`nope`");
    env.run_failing("tab select -w a shell", 1, "TAB_NAME_AMBIGUOUS").assert_stderr_contains("%1");
    env.run_failing("tab select -w main", 1, "TAB_NONE_OPEN");
}

#[test]
fn rename_with_agent_tab_keeps_agent_name() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("tab new a --select");
    env.run_successfully("tab rename a v1.2");
    assert_eq!(list_tab_names(&env), ["v1.2", "shell*"]);
    env.run_successfully("agent send a hello --wait");
}

#[test]
fn rename_with_tmux_format_in_name_fails() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_failing("tab rename -w a shell '#(touch x)'", 2, "INVALID_ARGUMENT");
    assert_eq!(list_tab_names(&env), ["shell*"]);
}
