//! Prompt delivery: a prompt arrives exactly once, or the command reports that it did not.

use std::process::Stdio;

use crate::support::*;

/// Runs `test` concurrently for an assistant without hooks and one with hooks, each in its own environment.
fn run_for_each_assistant(test: impl Fn(&TestEnvironment, &str) + Sync) {
    std::thread::scope(|scope| {
        for assistant in ["plain", "hooked"] {
            let test = &test;
            scope.spawn(move || test(&TestEnvironment::new(), assistant));
        }
    });
}

/// Starts a long turn in the idle agent `a`, and returns a command that waits for the reply to a prompt queued after it.
pub(super) fn spawn_queued_sender(env: &TestEnvironment, options: &str) -> RunningCommand {
    env.run_successfully("agent send a 'SLEEP: 600'");
    let sender = env.spawn_inspan(&format!("agent send a 'SAY: mine' --queue --wait {options}"));
    env.wait_for_agent("a", "a pending prompt", |row| row["pending_prompts"] == 1);
    sender
}

/// Creates an environment with the idle agent `a`, and no watchdog that would resume it after a crash.
pub(super) fn create_unsupervised_agent() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog stop");
    env.create_idle_agent("a", "hooked", "");
    env
}

/// Creates the idle agent `a` behind a tmux wrapper. The wrapper fails once, at the first call whose arguments contain
/// `failing_arguments`.
fn create_agent_with_failing_tmux(failing_arguments: &str) -> TestEnvironment {
    let mut env = TestEnvironment::new();
    let injection = r#"[ -f ~/fail ] && case "$*" in *"$(cat ~/fail)"*) rm ~/fail; echo stalled >&2; exit 1;; esac"#;
    let tmux = which::which("tmux").unwrap();
    write_script(env.home.join("bin/tmux"), &format!("{injection}\nexec {} \"$@\"", tmux.display()));
    let path = format!("{}/bin:{}", env.home.display(), env.variables["PATH"]);
    env.variables.insert("PATH".into(), path);
    env.run_successfully("watchdog stop");
    env.create_idle_agent("a", "plain", "");
    write_file(env.home.join("fail"), failing_arguments);
    env
}

#[test]
fn send_from_argument_file_or_stdin_delivers_exact_text() {
    run_for_each_assistant(|env, assistant| {
        env.create_workspace("a", &format!("--agent {assistant} --prompt '-first #{{y}} $(x) z;'"));
        write_file(env.home.join("task.md"), "\u{feff}two\r\nlines\r\n");
        assert_eq!(env.run_successfully("agent send a --file ../task.md --wait").stdout, "reply 2\n");
        let stdin = std::fs::File::open(env.home.join("task.md")).unwrap();
        env.spawn_command(env.build_inspan_command("agent send a -").stdin(stdin))
            .wait_for_exit()
            .assert_exit_code(0)
            .assert_stderr_contains("Delivered");
        assert_eq!(env.run_json("agent send a '- 日本語 é 🙂' --wait")["reply"], "reply 4");
        assert_eq!(env.get_received_prompts("a"), ["-first #{y} $(x) z;", "two\nlines", "two\nlines", "- 日本語 é 🙂"]);
    });
}

#[test]
fn start_with_slow_login_shell_bypasses_shell() {
    let shells = ["bash", "fish", "nu"].map(|shell| (shell, which::which(shell)));
    for (name, shell) in shells {
        // tests/run provides nu wherever it can be installed, and always in CI.
        let Ok(shell) = shell else {
            assert!(name == "nu" && std::env::var_os("CI").is_none(), "{name} is not installed");
            continue;
        };
        let mut env = TestEnvironment::new();
        env.variables.insert("SHELL".into(), shell.display().to_string());
        for startup_file in [".bashrc", ".bash_profile", ".config/fish/config.fish", ".config/nushell/env.nu"] {
            write_file(env.home.join(startup_file), "sh -c 'touch ~/rc-ran; sleep 3; cat'\n");
        }
        env.create_workspace("a", "--agent hooked --prompt hello");
        env.run_successfully("agent wait a");
        assert_eq!(env.run_tmux("show -gv default-shell"), shell.display().to_string());
        assert_eq!(env.get_received_prompts("a"), ["hello"]);
        assert!(!env.home.join("rc-ran").exists());
    }
}

#[test]
fn send_to_slowly_starting_agent_delivers_once_in_order() {
    run_for_each_assistant(|env, assistant| {
        env.create_workspace("a", &format!("--agent {assistant} --prompt first --no-wait -- --ready-after 40"));
        assert_eq!(env.get_agent_row("a")["pending_prompts"], 1);
        env.run_failing("agent send a 'not now' --timeout 1s", 4, "PROMPT_SEND_TIMED_OUT")
            .assert_stderr_contains("`inspan agent send a 'not now' --queue`");
        env.run_successfully("agent send a second --wait");
        assert_eq!(env.get_received_prompts("a"), ["first", "second"]);
        assert_eq!(env.get_agent_row("a")["pending_prompts"], 0);
    });
}

#[test]
fn send_with_ignored_enter_presses_enter_again() {
    run_for_each_assistant(|env, assistant| {
        for (name, seconds) in [("a", "0.3"), ("b", "1.5")] {
            env.create_idle_agent(name, assistant, &format!("--deaf-after-paste {seconds}"));
            env.run_successfully(&format!("agent send {name} hello --wait"));
            assert_eq!(env.get_received_prompts(name), ["hello"]);
        }
    });
}

#[test]
fn send_from_concurrent_senders_keeps_prompts_separate() {
    run_for_each_assistant(|env, assistant| {
        env.create_idle_agent("a", assistant, "--drop-enters 1");
        env.run_successfully("agent send a one");
        env.run_successfully("agent send a two");
        let concurrent_prompts: Vec<String> = (0..10).map(|index| format!("sender {index}")).collect();
        let senders: Vec<RunningCommand> =
            concurrent_prompts.iter().map(|prompt| env.spawn_inspan(&format!("agent send a '{prompt}'"))).collect();
        for sender in senders {
            sender.wait_for_exit().assert_exit_code(0);
        }
        let mut received_prompts = env.get_received_prompts("a");
        received_prompts[2..].sort();
        assert_eq!(received_prompts[..2], ["one", "two"]);
        assert_eq!(received_prompts[2..], concurrent_prompts);
    });
}

#[test]
fn send_with_unsubmitted_text_refuses_next_prompt() {
    run_for_each_assistant(|env, assistant| {
        env.create_idle_agent("a", assistant, "--drop-enters 99");
        env.run_failing("agent send a one", 4, "PROMPT_DELIVERY_UNCONFIRMED");
        env.run_failing("agent send a two", 3, "AGENT_HAS_DRAFT").assert_stderr_contains("(\"one\")");
        assert!(!env.get_received_bytes("a").contains("two"));
    });
}

#[test]
fn send_without_echo_keeps_prompts_separate() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "--no-echo --drop-enters 1");
    env.run_successfully("agent send a one");
    env.run_successfully("agent send a two");
    assert_eq!(env.get_received_prompts("a"), ["one", "two"]);
}

#[test]
fn send_with_user_draft_types_nothing_until_draft_is_submitted() {
    run_for_each_assistant(|env, assistant| {
        env.create_idle_agent("a", assistant, "");
        let pane = env.get_pane_id("a");
        env.run_tmux(&format!("send-keys -t {pane} -l 'half a line'"));
        env.wait_for_agent("a", "a draft", |row| row["reason"] == "draft");
        env.run_failing("agent send a refused", 3, "AGENT_HAS_DRAFT");
        env.run_successfully("agent send a queued --queue");
        env.run_failing("agent wait a --timeout 2s", 4, "AGENT_WAIT_TIMED_OUT");
        assert_eq!(env.get_received_bytes("a"), "half a line");
        env.run_tmux(&format!("send-keys -t {pane} Enter"));
        env.run_successfully("agent wait a");
        assert_eq!(env.get_received_prompts("a"), ["half a line", "queued"]);
    });
}

#[test]
fn start_at_trust_dialog_holds_first_prompt() {
    run_for_each_assistant(|env, assistant| {
        env.create_workspace("a", &format!("--agent {assistant} --prompt hello -- --trust-dialog"));
        assert_eq!(env.wait_for_state("a", "waiting")["reason"], "trust; 1 prompt pending");
        env.run_failing("agent send a more", 3, "AGENT_AT_DIALOG").assert_stderr_contains("(trust)");
        env.run_failing("agent interrupt a", 3, "AGENT_NOT_INTERRUPTIBLE");
        env.run_failing("agent wait a --timeout 3s", 4, "AGENT_WAIT_TIMED_OUT")
            .assert_stderr_contains("`inspan agent attach a`");
        assert_eq!(env.get_received_bytes("a"), "");
        env.run_tmux(&format!("send-keys -t {} Enter", env.get_pane_id("a")));
        env.run_successfully("agent wait a");
        assert_eq!(env.get_received_prompts("a"), ["hello"]);
    });
}

#[test]
fn send_when_dialog_opens_during_wait_presses_no_key() {
    run_for_each_assistant(|env, assistant| {
        env.create_idle_agent("a", assistant, "");
        env.run_successfully("agent send a 'UNTIL: go\nDIALOG:'");
        let initial_bytes = env.get_received_bytes("a");
        let sender = env.spawn_inspan("--json agent send a second");
        env.resume_mock("go");
        sender.wait_for_exit().assert_exit_code(3).assert_error_code("AGENT_AT_DIALOG");
        assert_eq!(env.get_received_bytes("a"), initial_bytes);
    });
}

#[test]
fn send_to_exited_agent_types_nothing() {
    let env = TestEnvironment::new();
    let directory = env.create_idle_agent("a", "hooked", "");
    env.run_failing("agent send a 'EXIT: 0' --wait", 1, "AGENT_EXITED_BEFORE_REPLY");
    env.run_failing("agent send a 'touch marker'", 3, "AGENT_NOT_RUNNING");
    env.run_failing("agent send a 'touch marker' --queue", 3, "AGENT_NOT_RUNNING");
    assert!(!directory.join("marker").exists());
}

#[test]
fn send_to_shell_left_by_wrapper_types_nothing() {
    for shell_command in ["exec bash --norc", "bash --norc -i; true"] {
        let env = TestEnvironment::new();
        write_script(env.home.join("wrapper"), &format!("{} {MOCK_AGENT_SCRIPT}; {shell_command}", *PYTHON_EXECUTABLE));
        env.append_config("[assistants.wrapped]\ncommand = [\"~/wrapper\"]");
        let directory = env.create_idle_agent("a", "wrapped", "");
        env.run_inspan("agent send a 'EXIT: 0'");
        env.wait_for_agent("a", "a shell", |row| row["reason"] == "its pane is at a shell prompt");
        env.run_failing("agent send a 'touch marker'", 3, "AGENT_STATE_UNKNOWN").assert_stderr_contains("shell prompt");
        assert!(!directory.join("marker").exists());
    }
}

#[test]
fn send_with_long_prompt_delivers_whole_text() {
    run_for_each_assistant(|env, assistant| {
        for size in [2_000, 20_000, 200_000] {
            let text: String =
                (0..size / 20).map(|index| format!("line {index:06} of text\n")).collect::<String>() + "the end";
            write_file(env.home.join("task"), &text);
            let name = format!("a{size}");
            env.create_workspace(&name, &format!("--agent {assistant} --prompt-file ../task"));
            env.run_successfully(&format!("agent send {name} --file ../task"));
            assert!(env.get_received_prompts(&name) == [text.clone(), text], "{size}");
        }
    });
}

#[test]
fn send_with_oversized_prompt_fails() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent plain --no-wait");
    write_file(env.home.join("task"), "x".repeat(2 << 20));
    env.run_failing("agent send a --file ../task", 1, "INPUT_TOO_LARGE").assert_stderr_contains("1 MiB");
}

#[test]
fn workspace_new_with_oversized_prompt_creates_no_branch() {
    let env = TestEnvironment::new();
    env.run_failing("workspace new huge --agent plain --prompt-file /dev/zero", 1, "INPUT_TOO_LARGE");
    assert!(!env.list_branches().contains(&"huge".into()));
}

#[test]
fn send_wait_with_varied_timing_returns_reply_to_own_prompt() {
    run_for_each_assistant(|env, assistant| {
        env.create_idle_agent("slow", assistant, "--react-after 3");
        assert_eq!(env.run_successfully("agent send slow 'SAY: late' --wait").stdout, "late\n");
        env.create_idle_agent("quick", assistant, "");
        assert_eq!(env.run_successfully("agent send quick 'SAY: at once' --wait").stdout, "at once\n");
        env.run_successfully("agent send quick 'SLEEP: 2\nSAY: earlier'");
        assert_eq!(env.run_successfully("agent send quick 'SAY: mine' --wait").stdout, "mine\n");
    });
}

#[test]
fn send_wait_with_intervening_turn_returns_reply_to_own_prompt() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "--woken-by-paste");
    assert_eq!(env.run_successfully("agent send a 'SAY: mine' --wait").stdout, "mine\n");
}

#[test]
fn send_during_silent_turn_waits_for_prompt_marker() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    env.run_successfully("agent send a 'THINK: go\nDIALOG:'");
    let initial_bytes = env.get_received_bytes("a");
    let sender = env.spawn_inspan("--json agent send a second");
    env.run_failing("agent wait a --timeout 4s", 4, "AGENT_WAIT_TIMED_OUT").assert_stderr_contains("`a` is working");
    env.resume_mock("go");
    sender.wait_for_exit().assert_exit_code(3).assert_error_code("AGENT_AT_DIALOG");
    assert_eq!(env.get_received_bytes("a"), initial_bytes);
}

#[test]
fn send_with_draft_ending_in_newline_types_nothing() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "");
    env.run_tmux(&format!("set-buffer 'my draft\n' \\; paste-buffer -p -r -t {}", env.get_pane_id("a")));
    env.wait_for_state("a", "unknown");
    env.run_failing("agent send a refused", 3, "AGENT_STATE_UNKNOWN").assert_stderr_contains("may be a draft");
    assert!(!env.get_received_bytes("a").contains("refused"));
}

#[test]
fn start_with_discarded_input_keeps_prompt_as_failed() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent plain --prompt 'the task' -- --discard-first-input");
    env.wait_for_agent("a", "a failed prompt", |row| row["failed_prompts"] == 1);
    assert!(!env.get_received_bytes("a").contains('\r'));
}

#[test]
fn send_with_prompt_split_at_newline_reports_unconfirmed() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "plain", "--no-bracketed-paste");
    env.run_failing("agent send a 'one\ntwo'", 4, "PROMPT_DELIVERY_UNCONFIRMED");
    assert_eq!(env.get_received_prompts("a"), ["one"]);
}

#[test]
fn send_wait_with_failed_turn_reports_error() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_failing("agent send a FAIL: --wait", 1, "AGENT_TURN_FAILED").assert_stderr_contains("API Error: 500");
}

#[test]
fn send_wait_with_long_turn_times_out_and_leaves_turn_running() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_failing("agent send a 'SLEEP: 600' --wait --timeout 3s", 4, "AGENT_REPLY_TIMED_OUT");
    env.run_successfully("agent interrupt a").assert_stderr_contains("Interrupted");
}

#[test]
fn send_wait_with_interrupted_turn_reports_interruption() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let sender = env.spawn_inspan("--json agent send a 'SLEEP: 600' --wait");
    env.wait_for_state("a", "working");
    env.run_tmux(&format!("send-keys -t {} Escape", env.get_pane_id("a")));
    sender.wait_for_exit().assert_exit_code(1).assert_error_code("AGENT_TURN_INTERRUPTED");
}

#[test]
fn commands_with_open_stdin_do_not_block() {
    let env = TestEnvironment::new();
    let cases = [
        ("workspace new a --agent hooked --prompt 'RUN: touch new'", 0),
        ("agent send a hello --wait", 0),
        ("agent send a", 2),
        ("agent start a --agent plain", 0),
        ("agent list", 0),
        ("agent wait a", 0),
        ("agent attach a", 1),
        ("agent capture a", 0),
        ("agent interrupt a", 0),
        ("agent stop a", 0),
        ("workspace list", 0),
        ("workspace open a", 0),
        ("workspace path a", 0),
        ("workspace diff a", 0),
        ("workspace commit a -m x", 0),
        ("workspace merge a", 3),
        ("workspace merge a --yes", 0),
        ("workspace remove a", 3),
        ("workspace remove a --yes", 0),
    ];
    for (line, expected_exit_code) in cases {
        env.spawn_command(env.build_inspan_command(line).stdin(Stdio::piped()))
            .wait_for_exit()
            .assert_exit_code(expected_exit_code);
    }
}

#[test]
fn send_after_window_changes_reaches_only_agent_pane() {
    run_for_each_assistant(|env, assistant| {
        write_file(
            env.home.join(".tmux.conf"),
            "set -g base-index 5\nset -g pane-base-index 3\nset -g allow-rename on\nset -g destroy-unattached on\nset-hook -g after-list-panes 'display -p noise'\n",
        );
        write_script(
            env.home.join("wrapper"),
            &format!("{} {MOCK_AGENT_SCRIPT} --title 'other|%1:title' \"$@\"; true", *PYTHON_EXECUTABLE),
        );
        let parent = if assistant == "hooked" { "extends = \"claude\"" } else { "" };
        env.append_config(&format!("[assistants.wrapped]\n{parent}\ncommand = [\"~/wrapper\"]"));
        env.create_idle_agent("a", "wrapped", "");
        let pane = env.get_pane_id("a");
        env.run_tmux("set -g destroy-unattached off \\; new-session -d -s other sleep 600");
        let noisy_command = "sh -c 'while sleep 0.2; do date; done & cat > ~/split'";
        env.run_tmux(&format!(
            "rename-window -t {pane} 0 \\; split-window -b -t {pane} {noisy_command} \\; move-window -s {pane} -t =other:9"
        ));
        env.run_tmux(&format!("set -w -t {pane} synchronize-panes on \\; copy-mode -t {pane}"));
        assert_eq!(env.wait_for_state("a", "idle")["pane"], pane);
        assert_eq!(env.run_successfully("agent send a 'one\ntwo' --wait").stdout, "reply 1\n");
        assert_eq!(env.get_received_prompts("a"), ["one\ntwo"]);
        env.run_successfully("agent stop a");
        assert_eq!(env.run_tmux("display -p -t =other:9 '#{window_panes}'"), "1");
        assert_eq!(read_file(env.home.join("split")), "");
    });
}

#[test]
fn send_with_pane_id_reused_by_new_server_leaves_pane_untouched() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let pane = env.get_pane_id("a");
    env.run_tmux("kill-server");
    assert_eq!(env.wait_for_state("a", "exited")["reason"], "its tmux server is gone");
    assert_eq!(env.run_tmux("new-session -d -P -F '#{pane_id}' sh -c 'cat > ~/typed'"), pane);
    env.run_failing("agent send a hello", 3, "AGENT_NOT_RUNNING");
    env.run_successfully("agent stop a");
    env.run_successfully("workspace remove a --yes");
    assert_eq!(env.run_tmux("list-panes -a -F '#{pane_id}'"), pane);
}

#[test]
fn send_to_dying_pane_keeps_server_running() {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog stop"); // it would resume the killed agent
    env.create_idle_agent("bystander", "hooked", "");
    for round in 0..8 {
        env.run_successfully("agent start main --agent hooked --name dying");
        let pid = env.wait_for_mock_launch("dying")["pid"].clone();
        let senders: Vec<RunningCommand> = (0..4).map(|_| env.spawn_inspan("agent send dying hello")).collect();
        std::thread::sleep(std::time::Duration::from_millis(round * 15)); // spreads the kill over the steps of a send
        env.send_signal("KILL", pid);
        for sender in senders {
            assert!([0, 3, 4].contains(&sender.wait_for_exit().exit_code));
        }
        env.wait_for_state("dying", "exited");
        env.run_failing("agent send dying hello", 3, "AGENT_NOT_RUNNING");
    }
    assert_eq!(env.run_tmux("list-buffers"), "");
    assert_eq!(env.get_agent_row("bystander")["state"], "idle");
}

#[test]
fn start_after_crash_keeps_undelivered_prompt_as_failed() {
    run_for_each_assistant(|env, assistant| {
        env.create_workspace("a", &format!("--agent {assistant} --prompt 'the task' -- --trust-dialog"));
        env.wait_for_state("a", "waiting");
        env.send_signal("KILL", &env.wait_for_mock_launch("a")["pid"]);
        env.wait_for_state("a", "exited");
        env.run_successfully(&format!("agent start a --agent {assistant}"));
        assert_eq!(env.get_agent_row("a")["failed_prompts"], 1);
        assert_eq!(env.run_json("agent queue a")[0]["text"], "the task");
        env.run_successfully("agent wait a");
        assert_eq!(env.get_received_prompts("a"), [""; 0]);
        env.run_successfully("agent queue a --clear").assert_stderr_contains("Dropped 1 prompt");
    });
}

#[test]
fn send_queue_wait_with_several_senders_returns_each_own_reply() {
    run_for_each_assistant(|env, assistant| {
        env.create_workspace("a", &format!("--agent {assistant} -- --trust-dialog"));
        env.wait_for_state("a", "waiting");
        env.run_successfully("agent send a 'SAY: first' --queue --timeout 1s").assert_stderr_contains("Queued");
        env.run_failing("agent send a 'SAY: second' --queue --wait --timeout 1s", 4, "QUEUED_PROMPT_TIMED_OUT");
        let senders = [("third", 3), ("fourth", 4)].map(|(reply, pending_count)| {
            let sender = env.spawn_inspan(&format!("--json agent send a 'SAY: {reply}' --queue --wait"));
            env.wait_for_agent("a", "another prompt", |row| row["pending_prompts"] == pending_count);
            (sender, reply)
        });
        env.run_tmux(&format!("send-keys -t {} Enter", env.get_pane_id("a")));
        for (sender, reply) in senders {
            sender.wait_for_exit().assert_exit_code(0).assert_stdout_contains(&format!(
                r#""delivered":true,"queued":false,"outcome":"finished","reply":"{reply}""#
            ));
        }
        assert_eq!(env.get_received_prompts("a"), ["SAY: first", "SAY: second", "SAY: third", "SAY: fourth"]);
        assert_eq!(env.run_successfully("agent queue a --json").stdout, "[]\n");
    });
}

#[test]
fn send_queue_wait_across_restart_returns_reply() {
    let env = create_unsupervised_agent();
    let sender = spawn_queued_sender(&env, "");
    env.run_successfully("agent restart a");
    assert_eq!(sender.wait_for_exit().assert_exit_code(0).stdout, "mine\n");
}

#[test]
fn send_queue_wait_with_cleared_queue_reports_cancellation() {
    let env = create_unsupervised_agent();
    let sender = spawn_queued_sender(&env, "--json");
    env.run_successfully("agent queue a --clear");
    sender.wait_for_exit().assert_exit_code(1).assert_error_code("QUEUED_PROMPT_CANCELLED");
    env.run_successfully("agent interrupt a");
}

#[test]
fn send_queue_wait_with_crashed_agent_keeps_prompt_for_resume() {
    let env = create_unsupervised_agent();
    let sender = spawn_queued_sender(&env, "--json");
    env.send_signal("KILL", &env.wait_for_mock_launch("a")["pid"]);
    sender
        .wait_for_exit()
        .assert_exit_code(1)
        .assert_error_code("QUEUED_PROMPT_AGENT_EXITED")
        .assert_stderr_contains("inspan agent resume a");
    env.run_successfully("agent resume a");
    env.run_successfully("agent wait a");
    assert_eq!(env.get_received_prompts("a"), ["SLEEP: 600", "SAY: mine"]);
}

#[test]
fn send_queue_wait_with_stopped_agent_reports_failed_prompt() {
    let env = create_unsupervised_agent();
    let sender = spawn_queued_sender(&env, "--json");
    env.run_successfully("agent stop a");
    sender.wait_for_exit().assert_exit_code(4).assert_error_code("QUEUED_PROMPT_FAILED");
    env.run_failing("agent send a late --queue --wait", 3, "AGENT_NOT_RUNNING");
}

#[test]
fn send_queue_with_error_before_paste_retries_prompt() {
    let env = create_agent_with_failing_tmux("capturep -pJ");
    env.run_successfully("agent send a kept --queue");
    wait_until("the prompt", || env.get_received_prompts("a") == ["kept"]);
    env.run_shell(
        &env.get_state_directory(),
        "grep -q 'cannot deliver a prompt to a, will retry: .*stalled' logs/*.log",
    );
}

#[test]
fn send_queue_with_error_during_paste_fails_prompt() {
    let env = create_agent_with_failing_tmux("paste-buffer");
    env.run_failing("agent send a unconfirmed --queue --wait", 4, "QUEUED_PROMPT_FAILED");
    env.run_successfully("events --kind prompt.unconfirmed").assert_stdout_contains("stalled");
}
