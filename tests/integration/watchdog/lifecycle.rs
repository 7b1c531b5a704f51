//! The watchdog's process: start, exit, upgrade, and failures of tmux and of a database.

use std::fs;

use super::helpers::*;
use crate::support::*;

fn is_watchdog_running(env: &TestEnvironment) -> bool {
    env.run_json("watchdog status")["running"] == true
}

#[test]
fn watchdog_runs_from_first_agent_start_until_last_agent_stop() {
    let env = TestEnvironment::new();
    env.create_workspace("plain", "");
    assert!(!is_watchdog_running(&env));
    env.create_idle_agent("a", "hooked", "");
    let pid = env.wait_for_watchdog_pid();
    env.create_idle_agent("b", "hooked", "");
    assert_eq!(env.wait_for_watchdog_pid(), pid);
    env.run_successfully("agent stop a b");
    wait_until("the watchdog to exit", || !is_process_running(pid));
}

#[test]
fn watchdog_start_in_parallel_keeps_running_process() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let pid = env.wait_for_watchdog_pid();
    let commands: Vec<RunningCommand> = (0..4).map(|_| env.spawn_inspan("watchdog start")).collect();
    for command in commands {
        command.wait_for_exit().assert_exit_code(0);
    }
    assert_eq!(env.wait_for_watchdog_pid(), pid);
}

#[test]
fn watchdog_stop_prevents_automatic_start_until_watchdog_start() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.wait_for_badge("a", "idle");
    env.run_successfully("watchdog stop");
    env.wait_for_badge("a", "");
    env.create_idle_agent("b", "hooked", "");
    env.run_successfully("status").assert_stderr_contains("inspan watchdog start");
    assert!(!is_watchdog_running(&env));
    env.run_successfully("watchdog start");
    env.wait_for_badge("b", "idle");
}

#[test]
fn watchdog_after_executable_upgrade_replaces_itself() {
    let env = TestEnvironment::new();
    env.run_shell(&env.home, &format!("cp {INSPAN_EXECUTABLE} installed"));
    env.run_shell(&env.repo, "../installed workspace new a --agent hooked");
    let find_start_time = || env.run_json("watchdog status")["started_at"].as_str().map(String::from);
    let first_start_time = wait_for("the watchdog", find_start_time);
    env.run_shell(&env.home, &format!("cp {INSPAN_EXECUTABLE} new && mv new installed"));
    wait_until("the new watchdog", || find_start_time().is_some_and(|start_time| start_time != first_start_time));
    let executable_path = fs::read_link(format!("/proc/{}/exe", env.wait_for_watchdog_pid())).unwrap();
    assert_eq!(executable_path, env.home.join("installed"));
    env.run_successfully("agent send a DIALOG:");
    env.wait_for_badge("a", "waiting");
}

#[test]
fn watchdog_killed_repeatedly_leaves_tmux_server_usable() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    for _ in 0..100 {
        let pid = env.run_json("watchdog start")["pid"].take();
        assert!(!env.run_tmux("list-clients -F '#{client_control_mode}'").contains('1'));
        env.send_signal("KILL", &pid);
        wait_until("the watchdog to exit", || !is_process_running(&pid));
    }
    env.run_successfully("agent send a hello --wait");
}

#[test]
fn watchdog_with_unresponsive_tmux_server_takes_no_action() {
    let env = create_notifying_environment();
    env.append_config("[log]\nlevel = \"debug\"");
    env.create_workspace("a", "--agent hooked --prompt DIALOG:");
    env.create_idle_agent("b", "hooked", "");
    wait_for_notifications(&env, "waiting a\n");
    let server_pid = env.run_tmux("display -p '#{pid}'");
    let get_agent_pids = || ["a", "b"].map(|name| env.wait_for_mock_launch(name)["pid"].take());
    let agent_pids = get_agent_pids();

    env.send_signal("STOP", &server_pid);
    assert_eq!(env.run_json("status")["agents"][1]["state"], "unknown");
    let count_script =
        format!("cat logs/*.log | grep -c '{}. tmux .* did not answer' || true", env.wait_for_watchdog_pid());
    wait_until("two tmux timeouts", || {
        env.run_shell(&env.get_state_directory(), &count_script).parse::<u32>().unwrap() >= 2
    });
    env.send_signal("CONT", &server_pid);

    env.run_successfully("agent send b hello --wait");
    wait_until("the `done` notification", || read_notifications(&env).ends_with("done b\n"));
    env.wait_for_badge("a", "waiting");
    assert_eq!(read_notifications(&env), "waiting a\ndone b\n");
    assert_eq!(get_agent_pids(), agent_pids);
}

#[test]
fn watchdog_with_damaged_database_supervises_other_projects() {
    let env = create_notifying_environment();
    env.init_repo(&env.home.join("other"));
    env.run_successfully("-C ../other workspace new b --agent hooked");
    let damaged_db = env.open_project_db();
    env.create_idle_agent("a", "hooked", "");
    for (index, table) in ["deliveries", "turns", "runs"].into_iter().enumerate() {
        damaged_db.execute_batch(&format!("ALTER TABLE {table} RENAME TO renamed")).unwrap();
        env.run_successfully("mail send a hello");
        wait_for_notifications(&env, &"done a\n".repeat(index + 1));
        if table == "deliveries" {
            env.run_successfully("agent list --all")
                .assert_stderr_contains("cannot read project `other`")
                .assert_stdout_contains("shop/a");
        } else if table == "runs" {
            let states = ["a", "b"].map(|name| env.get_list_row("agent list --all", name)["state"].take());
            assert_eq!(states, ["idle", "unknown"]);
        }
        damaged_db.execute_batch(&format!("ALTER TABLE renamed RENAME TO {table}")).unwrap();
    }
}
