//! The reservation and release of port ranges.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::*;

/// Returns the first and the last port of each reserved range.
fn list_port_ranges(env: &TestEnvironment) -> Vec<(u16, u16)> {
    let rows = env.run_json("ports list");
    let parse_port = |value: &Value| u16::try_from(value.as_u64().unwrap()).unwrap();
    rows.as_array().unwrap().iter().map(|row| (parse_port(&row["start"]), parse_port(&row["end"]))).collect()
}

/// Creates an environment whose ports start at `min_port` or above, at a base that differs between test processes.
fn create_environment_with_port_base(min_port: u32) -> TestEnvironment {
    let env = TestEnvironment::new();
    env.append_config(&format!("[ports]\nbase = {}", min_port + std::process::id() % 200 * 20));
    env
}

#[test]
fn workspace_new_concurrently_in_two_projects_reserves_disjoint_stable_ranges() {
    let env = TestEnvironment::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let occupied_port = listener.local_addr().unwrap().port();
    env.append_config(&format!("[ports]\nbase = {}", occupied_port - 15));
    env.init_repo(&env.home.join("blog"));
    let creations: Vec<_> = (0..40)
        .map(|index| env.spawn_inspan(&format!("-C ../{} workspace new w{index}", ["shop", "blog"][index % 2])))
        .collect();
    for creation in creations {
        creation.wait_for_exit().assert_exit_code(0);
    }

    let ranges = list_port_ranges(&env);
    assert_eq!(ranges.len(), 40);
    assert!(ranges.array_windows().all(|[(_, end), (next_start, _)]| end < next_start), "{ranges:?}");
    for &(start, end) in &ranges {
        assert_eq!(end - start, 9);
        assert!(!(start..=end).contains(&occupied_port));
    }

    env.run_successfully("config set ports.width 3");
    env.run_tmux("kill-server");
    env.run_successfully("workspace exec w0 -- true");
    assert_eq!(list_port_ranges(&env), ranges);
}

#[test]
fn workspace_remove_with_detached_listener_terminates_it_and_releases_range() {
    let env = create_environment_with_port_base(12_000);
    let server_source = "import os, socket, time\n\
        server = socket.create_server(('127.0.0.1', int(os.environ['INSPAN_PORT'])))\n\
        print(os.getpid(), flush=True)\n\
        time.sleep(600)\n";
    write_file(env.home.join("listen.py"), server_source);
    let python = &*PYTHON_EXECUTABLE;
    env.run_successfully(&format!("script set run 'setsid -f {python} ~/listen.py > ~/pid 2>&1; sleep 600'"));
    env.create_workspace("a", "");
    env.run_successfully("workspace run a");
    let server_pid = wait_for_line(&env, "pid");
    let (first_port, _) = list_port_ranges(&env)[0];
    assert_eq!(env.run_json("ports list")[0]["listening"], json!([first_port]));

    env.run_successfully("workspace remove a --yes");
    assert!(!is_process_running(server_pid));
    assert!(list_port_ranges(&env).is_empty());
}

#[test]
fn ports_release_with_external_listener_keeps_range_reserved() {
    let env = create_environment_with_port_base(16_000);
    env.create_workspace("a", "");
    let (first_port, last_port) = list_port_ranges(&env)[0];
    let listener = TcpListener::bind(("127.0.0.1", last_port)).unwrap();
    env.run_successfully("workspace remove a --yes").assert_stderr_contains("still listens");
    env.run_successfully("ports release --yes")
        .assert_stderr_contains(&format!("{first_port}-{last_port} is in use, and stays reserved"));

    drop(listener);
    env.create_workspace("b", "");
    assert_eq!(list_field_values(&env, "ports list", "orphan"), ["true", "false"]);
    wait_until("the release", || env.run_json("ports release --yes")[0]["start"] == first_port);
}

#[test]
fn workspace_new_without_free_ports_fails_and_leaves_no_branch() {
    let env = TestEnvironment::new();
    env.append_config("[ports]\nbase = 65530");
    env.run_failing("workspace new a", 1, "PORT_RANGES_EXHAUSTED");
    assert_eq!(env.list_branches(), ["main"]);
}
