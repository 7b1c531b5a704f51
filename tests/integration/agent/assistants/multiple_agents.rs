//! Tests `agent send` and `agent wait` with several agents.

use super::run_as_agent;
use crate::support::*;

/// Creates the idle agents `a` and `b`, and a stopped agent that `--all` must skip.
fn create_environment() -> TestEnvironment {
    let env = TestEnvironment::new();
    for name in ["a", "b", "stopped"] {
        env.create_idle_agent(name, "hooked", "");
    }
    env.run_successfully("agent stop stopped");
    env
}

#[test]
fn agent_send_one_busy_agent_does_not_delay_others() {
    let env = create_environment();
    env.run_successfully("agent send a 'UNTIL: go'");
    let send_command = env.spawn_inspan("agent send a,b,a '- a list\nSAY: hi' --wait");
    wait_until("`b` to receive the prompt", || env.get_received_prompts("b").len() == 1);
    env.resume_mock("go");
    assert_eq!(send_command.wait_for_exit().assert_exit_code(0).stdout, "== a ==\nhi\n== b ==\nhi\n");
}

#[test]
fn agent_send_low_open_file_limit_succeeds() {
    let env = create_environment();
    // A soft limit is raised. With a hard limit, the prompts are delivered sequentially.
    for limit in ["-Sn 24", "-n 24"] {
        env.run_shell(&env.repo, &format!("ulimit {limit}; inspan agent send --all hello --wait"));
    }
}

#[test]
fn agent_send_waiting_for_own_turn_is_refused() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    run_as_agent(&env, "a", "--json agent send a hello --queue --wait")
        .assert_exit_code(3)
        .assert_error_code("AGENT_WAITS_FOR_ITSELF");
}

#[test]
fn agent_send_one_refusal_delivers_to_others() {
    let env = create_environment();
    env.run_successfully("agent send a DIALOG:");
    env.wait_for_state("a", "waiting");
    env.run_inspan("agent send --all next --json")
        .assert_exit_code(3)
        .assert_error_code("AGENT_AT_DIALOG")
        .assert_stderr_contains("1 of 2 agents failed: a")
        .assert_stdout_contains(r#""name":"b","delivered":true"#);
    assert_eq!(
        env.run_successfully("agent wait --all --until idle,waiting").stdout,
        "a waiting (permission)\nb idle\n"
    );
}

#[test]
fn agent_wait_all_from_agent_excludes_caller() {
    let env = create_environment();
    assert_eq!(run_as_agent(&env, "a", "agent wait --all").stdout, "b idle\n");
}

#[test]
fn agent_send_invalid_arguments_sends_nothing() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_failing("agent send a fix the test", 1, "AGENT_NOT_FOUND").assert_stderr_contains("`fix`");
    env.run_failing("agent send a", 2, "INVALID_ARGUMENT");
    env.run_failing("agent send --all a hello", 2, "INVALID_ARGUMENT");
    assert_eq!(env.get_received_bytes("a"), "");
}
