//! Starting, observing, interrupting and stopping agents.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn start_in_shared_workspace_or_primary_checkout_lists_each_agent() {
    let env = TestEnvironment::new();
    env.create_idle_agent("api", "hooked", "");
    env.run_successfully("agent start api --agent hooked --prompt 'SLEEP: 600'");
    env.run_successfully("agent start api --agent hooked --name reviewer --prompt DIALOG:");
    env.run_successfully("agent start --agent hooked");
    for (name, state) in [("api-2", "working"), ("reviewer", "waiting"), ("main", "idle")] {
        env.run_successfully(&format!("agent wait {name} --until {state}"));
    }
    assert_snapshot!(env.run_inspan("agent list"), @r"
    NAME      STATE    ASSISTANT  WORKSPACE  REASON
    api       idle     hooked     api
    api-2     working  hooked     api
    main      idle     hooked     main
    reviewer  waiting  hooked     api        permission
    ");
    assert_eq!(env.wait_for_mock_launch("main")["env"]["PWD"], env.repo.display().to_string());
    assert_eq!(env.run_tmux("list-sessions").lines().count(), 2);
    assert_eq!(env.run_git("status --short"), "");
}

#[test]
fn start_with_name_of_running_agent_fails() {
    let env = TestEnvironment::new();
    env.run_successfully("agent start --agent hooked --name reviewer --prompt DIALOG:");
    env.wait_for_state("reviewer", "waiting");
    env.run_failing("agent start --agent hooked --name Reviewer", 1, "AGENT_NAME_TAKEN")
        .assert_stderr_contains("waiting");
}

#[test]
fn start_with_reserved_name_fails() {
    TestEnvironment::new().run_failing("agent start --agent hooked --name human", 2, "AGENT_NAME_RESERVED");
}

#[test]
fn send_with_misspelled_name_suggests_agent() {
    let env = TestEnvironment::new();
    env.run_successfully("agent start --agent hooked --name reviewer --no-wait");
    env.run_failing("agent send reviwer hello", 1, "AGENT_NOT_FOUND")
        .assert_stderr_contains("did you mean `reviewer`?");
}

#[test]
fn send_outside_repository_finds_agent() {
    let env = TestEnvironment::new();
    env.create_idle_agent("api", "hooked", "");
    env.run_inspan_in(&env.home, "agent send api hello --wait").assert_exit_code(0);
}

#[test]
fn start_with_concurrent_commands_assigns_unique_names_in_one_session() {
    let env = TestEnvironment::new();
    let commands: Vec<RunningCommand> =
        (0..6).map(|_| env.spawn_inspan("agent start main --agent plain --no-wait")).collect();
    for command in commands {
        command.wait_for_exit().assert_exit_code(0);
    }
    assert_eq!(env.run_json("agent list").as_array().unwrap().len(), 6);
    assert_eq!(env.run_tmux("list-sessions -F '#{session_windows}'"), "6");
}

#[test]
fn workspace_new_with_unavailable_assistant_creates_no_branch() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.absent]\ncommand = [\"no-such-program\"]");
    env.run_failing("workspace new a --agent absent", 1, "ASSISTANT_PROGRAM_NOT_FOUND")
        .assert_stderr_contains("`no-such-program`");
    env.run_failing("workspace new a --agent cladue", 1, "ASSISTANT_NOT_FOUND")
        .assert_stderr_contains("did you mean `claude`?");
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn workspace_new_with_failing_program_reports_exit_status() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.broken]\ncommand = [\"sh\", \"-c\", \"echo bad key; exit 7\"]");
    let result = env.run_inspan("--json workspace new a --agent broken");
    // On a loaded machine, the program can exit after the command has stopped observing it.
    if result.exit_code != 0 {
        result
            .assert_exit_code(1)
            .assert_error_code("AGENT_EXITED_AT_START")
            .assert_stderr_contains("exit status 7")
            .assert_stderr_contains("bad key");
    }
    let row = env.wait_for_state("a", "exited");
    assert_eq!(row["reason"], "exit status 7");
    assert_eq!(row["exit_status"], 7);
    env.run_successfully("agent capture a").assert_stdout_contains("bad key");
    env.run_failing("agent wait a", 1, "AGENT_EXITED_DURING_WAIT").assert_stderr_contains("exit status 7");
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn start_with_secret_variable_passes_caller_environment_outside_tmux() {
    for is_server_running in [true, false] {
        let mut env = TestEnvironment::new();
        if is_server_running {
            let mut tmux = env.build_command("tmux");
            env.spawn_command(tmux.args(["new-session", "-d"]).envs([
                ("A", "old"),
                ("STALE", "1"),
                ("CLAUDECODE", "1"),
            ]))
            .wait_for_exit()
            .assert_exit_code(0);
        }
        let secret = format!("dummy-key-{}", env.home.display());
        env.variables.extend(
            [("A", "new"), ("API_KEY", &secret), ("CLAUDECODE", "1")].map(|(name, value)| (name.into(), value.into())),
        );
        env.append_config("[log]\nlevel = \"debug\"");
        let directory = env.create_idle_agent("a", "hooked", "");
        let variables = &env.wait_for_mock_launch("a")["env"];
        assert_eq!(
            [&variables["A"], &variables["API_KEY"], &variables["INSPAN_AGENT"], &variables["TMUX_PANE"]],
            ["new", &secret, "a", &env.get_pane_id("a")]
        );
        assert_eq!([&variables["INSPAN_WORKSPACE_NAME"], &variables["INSPAN_WORKSPACE_BRANCH"]], ["a", "a"]);
        assert_eq!(
            [&variables["INSPAN_WORKSPACE_ROOT"], &variables["INSPAN_PROJECT_ROOT"]],
            [directory.to_str().unwrap(), env.repo.to_str().unwrap()]
        );
        assert_eq!([variables.get("CLAUDECODE"), variables.get("STALE")], [None, None]);

        let dump_script = "tmux show-environment -g; tmux show-environment; tmux list-panes -a -F '#{pane_start_command}'; \
            cat /proc/[0-9]*/cmdline 2>/dev/null || true; find ~/.local/state -type f -exec cat {} +";
        assert!(!env.run_shell(&env.home, dump_script).contains(&secret));
    }
}

#[test]
fn list_without_hook_reports_shows_correct_state() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let pane = env.get_pane_id("a");
    env.run_successfully("agent send a 'DIALOG:\nUNTIL: go\nSILENT:'");
    env.wait_for_state("a", "waiting");
    env.run_tmux(&format!("send-keys -t {pane} Enter"));
    env.wait_for_state("a", "working");
    env.resume_mock("go");
    env.wait_for_state("a", "idle");
    env.run_successfully("agent send a 'SLEEP: 600'");
    env.send_signal("KILL", &env.wait_for_mock_launch("a")["pid"]);
    assert!(env.wait_for_state("a", "exited")["reason"].as_str().unwrap().starts_with("killed"));
}

#[test]
fn list_with_stalled_server_shows_unknown() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let server_pid = env.run_tmux("display -p '#{pid}'");
    env.send_signal("STOP", &server_pid);
    assert_eq!(env.get_agent_row("a")["state"], "unknown");
    env.run_failing("workspace remove a --yes", 4, "PROCESS_TIMED_OUT")
        .assert_stderr_contains("did not answer in time");
    env.send_signal("CONT", &server_pid);
    assert_eq!(env.get_agent_row("a")["state"], "idle");
}

#[test]
fn send_with_deleted_server_socket_is_refused() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    std::fs::remove_file(env.run_tmux("display -p '#{socket_path}'")).unwrap();
    assert_eq!(env.get_agent_row("a")["reason"], "its process runs, but tmux does not answer");
    env.run_failing("agent send a hello", 3, "AGENT_STATE_UNKNOWN");
}

#[test]
fn send_to_line_buffered_program_times_out() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.lines]\ncommand = [\"cat\"]");
    env.create_workspace("a", "--agent lines");
    assert_eq!(env.get_agent_row("a")["reason"], "its terminal is not in raw mode");
    env.run_failing("agent send a hello --timeout 2s", 4, "PROMPT_SEND_TIMED_OUT");
}

#[test]
fn interrupt_with_idle_agent_presses_no_key() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    env.run_successfully("agent interrupt a").assert_stderr_contains("was idle already");
    assert_eq!(env.get_received_bytes("a"), "");
}

#[test]
fn interrupt_with_working_agent_ends_turn() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    env.run_successfully("agent send a 'SLEEP: 600'");
    env.wait_for_state("a", "working");
    env.run_successfully("agent interrupt a");
    assert_eq!(env.get_agent_row("a")["state"], "idle");
}

#[test]
fn stop_with_running_agent_terminates_it_and_frees_name() {
    let env = TestEnvironment::new();
    let directory = env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent stop a");
    assert!(!is_process_running(&env.wait_for_mock_launch("a")["pid"]) && directory.exists());
    assert_eq!(env.get_agent_row("a")["reason"], "stopped");
    env.run_successfully("agent stop a");
    env.run_successfully("agent start a --agent hooked").assert_stderr_contains("as agent `a`");
    env.run_successfully("agent send a hello --wait");
}

#[test]
fn send_to_self_requires_queue() {
    let env = TestEnvironment::new();
    let directory = env.create_idle_agent("a", "hooked", "");
    env.run_successfully(
        "agent send a 'RUN: inspan --json agent send a again 2> stderr; inspan agent send a later --queue' --wait",
    );
    assert!(read_file(directory.join("stderr")).contains("AGENT_WAITS_FOR_ITSELF"));
    wait_until("the queued prompt", || env.get_received_prompts("a").get(1).is_some_and(|prompt| prompt == "later"));
}

#[test]
fn hook_with_invalid_store_or_payload_exits_successfully() {
    let env = TestEnvironment::new();
    write_file(env.home.join("payload"), r#"{"hook_event_name": "Stop"}"#);
    let variables =
        [("INSPAN_AGENT", "a"), ("INSPAN_LAUNCH", "t0123456789"), ("INSPAN_PROJECT_STORE", "/proc/nowhere")];
    for (input, expected_error) in [("payload", "/proc/nowhere"), (".gitconfig", "expected")] {
        let stdin = std::fs::File::open(env.home.join(input)).unwrap();
        let result =
            env.spawn_command(env.build_inspan_command("internal hook").envs(variables).stdin(stdin)).wait_for_exit();
        assert_eq!(result.assert_exit_code(0).assert_stderr_contains(expected_error).stdout, "");
    }
}

#[test]
fn tab_new_with_failing_program_reports_output() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.bad]\ncommand = [\"sh\", \"-c\", \"echo no API key; exit 1\"]");
    env.run_failing("tab new --agent bad --prompt hello", 1, "AGENT_EXITED_AT_START")
        .assert_stderr_contains("no API key");
}

#[test]
fn tab_new_at_trust_dialog_hints_at_attach() {
    let env = TestEnvironment::new();
    env.run_successfully("tab new --agent hooked --name b -- --trust-dialog")
        .assert_stderr_contains("inspan agent attach b");
}

#[test]
fn workspace_remove_with_agent_keeps_only_data_for_resume() {
    let env = TestEnvironment::new();
    env.append_config("env = { ROLE = \"{role-file}\" }");
    for name in ["a", "kept"] {
        env.create_idle_agent(name, "hooked", "");
    }
    env.run_successfully("agent send a,kept one --queue --wait");
    env.run_successfully("agent send a,kept two --wait");
    let session = env.wait_for_mock_launch("a")["session"].clone();
    let count_files =
        || env.run_shell(&env.get_state_directory(), "ls locks assistants | grep -cE '^(typing|courier|role)-'");
    assert_eq!(count_files(), "6");
    env.run_successfully("workspace remove a --yes");
    assert_eq!(count_files(), "3");
    let db = env.open_project_db();
    let mut statement = db.prepare("SELECT agent FROM turns ORDER BY agent").unwrap();
    let turn_agents: Vec<String> = statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(turn_agents, ["a", "kept", "kept"]);
    env.run_successfully("workspace undo a");
    env.run_successfully("agent resume a").assert_stderr_contains("is back in its conversation");
    assert_eq!(env.wait_for_mock_launch("a")["session"], session);
}

#[test]
fn list_after_clock_change_does_not_show_running_agent_as_exited() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    // After the clock is set forward, the process appears to have started long after its tab was recorded.
    env.open_state_db().execute("UPDATE tabs SET started_at = 1000", []).unwrap();
    std::fs::remove_file(env.run_tmux("display -p '#{socket_path}'")).unwrap();
    assert_eq!(env.get_agent_row("a")["state"], "unknown");
}

#[test]
fn start_with_agent_path_searches_it_after_path() {
    let env = TestEnvironment::new();
    write_script(env.home.join("tools/mytool"), &format!("exec {} -S {MOCK_AGENT_SCRIPT}", *PYTHON_EXECUTABLE));
    env.append_config("[assistants.mytool]\ncommand = [\"mytool\"]");
    env.run_failing("workspace new a --agent mytool", 1, "ASSISTANT_PROGRAM_NOT_FOUND")
        .assert_stderr_contains("`agent.path`");
    env.append_config("[agent]\npath = [\"~/tools\"]");
    env.create_workspace("a", "--agent mytool");
    assert_eq!(
        env.wait_for_mock_launch("a")["env"]["PATH"],
        format!("{}:{}/tools", env.variables["PATH"], env.home.display())
    );
}

#[test]
fn workspace_list_with_several_agents_shows_most_urgent_first() {
    let env = TestEnvironment::new();
    assert!(!env.run_successfully("workspace list").stdout.contains("AGENTS"));
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent start a --agent hooked --name b --prompt DIALOG:");
    env.wait_for_state("b", "waiting");
    env.run_successfully("workspace list").assert_stdout_contains("waiting +1");
    let expected = serde_json::json!([{"name": "b", "state": "waiting"}, {"name": "a", "state": "idle"}]);
    assert_eq!(env.get_list_row("workspace list", "a")["agents"], expected);
    assert_eq!(env.run_json("workspace show a")["agents"], expected);
}

#[test]
fn wait_after_failed_turn_fails_unless_state_is_given() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent hooked --prompt 'FAIL: usage limit reached'");
    env.create_workspace("b", "--agent hooked --prompt hello");
    env.run_inspan("agent wait a b").assert_exit_code(1).assert_stdout_contains("b idle").assert_stderr_contains("`a`");
    env.run_failing("agent wait a", 1, "AGENT_TURN_FAILED").assert_stdout_contains(r#""idle""#);
    env.run_successfully("agent wait a --until idle");
}

#[test]
fn wait_with_draft_after_failed_turn_fails_until_next_turn() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent hooked --prompt 'FAIL: usage limit reached'");
    env.run_successfully("agent wait a --until idle");
    let pane = env.get_pane_id("a");
    env.run_tmux(&format!("send-keys -t {pane} -l half"));
    env.wait_for_agent("a", "a draft", |row| row["reason"] == "draft");
    env.run_failing("agent wait a", 1, "AGENT_TURN_FAILED");
    env.run_tmux(&format!("send-keys -t {pane} Enter"));
    wait_until("a turn that succeeds", || env.run_inspan("agent wait a").exit_code == 0);
}

#[test]
fn workspace_rename_with_agent_keeps_agent_name() {
    let env = TestEnvironment::new();
    env.create_idle_agent("b", "hooked", "");
    env.run_successfully("workspace rename b c").assert_stderr_contains("Its agent is still named `b`");
}
