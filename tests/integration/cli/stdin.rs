//! Commands that read a text from stdin validate their target first.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

/// Runs `line` with a stdin pipe that stays open and empty, so a command that reads it is killed at the timeout.
#[track_caller]
fn assert_fails_without_reading_stdin(env: &TestEnvironment, line: &str, exit_code: i32, error_code: &str) {
    let mut command = env.build_inspan_command(&format!("--json {line}"));
    let mut running_command = env.spawn_command(command.stdin(Stdio::piped()));
    let _stdin_writer = running_command.child.stdin.take().unwrap();
    running_command.wait_for_exit().assert_exit_code(exit_code).assert_error_code(error_code);
}

#[test]
fn mail_commands_with_invalid_target_fail_without_reading_stdin() {
    let env = TestEnvironment::new();
    assert_fails_without_reading_stdin(&env, "mail send missing -", 1, "MAIL_ADDRESS_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "mail send missing --file -", 1, "MAIL_ADDRESS_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "mail reply 99 -", 1, "MAIL_MESSAGE_NOT_FOUND");
}

#[test]
fn board_commands_with_invalid_target_fail_without_reading_stdin() {
    let env = TestEnvironment::new();
    assert_fails_without_reading_stdin(&env, "-C / board add Title -d -", 1, "NOT_IN_REPOSITORY");
    assert_fails_without_reading_stdin(&env, "-C / board import -", 1, "NOT_IN_REPOSITORY");
    assert_fails_without_reading_stdin(&env, "board add Title -d - --workspace missing", 1, "WORKSPACE_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "board edit CARD-99 -d -", 1, "CARD_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "board status-update CARD-99 -", 1, "CARD_NOT_FOUND");
}

#[test]
fn agent_commands_with_invalid_target_fail_without_reading_stdin() {
    let env = TestEnvironment::new();
    assert_fails_without_reading_stdin(&env, "agent send missing -", 1, "AGENT_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "agent send --all -", 1, "NO_RUNNING_AGENTS");
    assert_fails_without_reading_stdin(&env, "agent start missing -a plain -p -", 1, "WORKSPACE_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "agent start main -a missing -p -", 1, "ASSISTANT_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "agent explain -a missing --screen -", 1, "ASSISTANT_NOT_FOUND");
}

#[test]
fn tab_workspace_and_env_commands_with_invalid_target_fail_without_reading_stdin() {
    let env = TestEnvironment::new();
    assert_fails_without_reading_stdin(&env, "tab new missing -a plain -p -", 1, "WORKSPACE_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "tab new main -a missing -p -", 1, "ASSISTANT_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "workspace new 'a b' -a plain -p -", 2, "INVALID_NAME");
    assert_fails_without_reading_stdin(&env, "workspace new a -a missing -p -", 1, "ASSISTANT_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "workspace new a -a plain,missing -p -", 1, "ASSISTANT_NOT_FOUND");
    assert_fails_without_reading_stdin(&env, "env set KEY --stdin --workspace missing", 1, "WORKSPACE_NOT_FOUND");
}

#[test]
fn board_add_with_valid_target_reads_stdin_and_warns_once() {
    let env = TestEnvironment::new();
    let mut command = env.build_inspan_command("board add Title -d - --owner missing");
    let mut running_command = env.spawn_command(command.stdin(Stdio::piped()));
    running_command.child.stdin.take().unwrap().write_all(b"Piped description").unwrap();
    let result = running_command.wait_for_exit().assert_exit_code(0);
    assert_eq!(result.stderr.matches("no agent is named `missing`").count(), 1, "{result}");
    env.run_successfully(&format!("board show {}", result.stdout.trim())).assert_stdout_contains("Piped description");
}

#[test]
fn trust_allow_inside_agent_named_human_is_refused() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".inspan/config.toml", "[scripts]\nsetup = \"true\"\n");
    env.spawn_command(env.build_inspan_command("--json trust allow --yes").env("INSPAN_AGENT", "human"))
        .wait_for_exit()
        .assert_exit_code(3)
        .assert_error_code("USER_ONLY_OPERATION");
    assert_eq!(env.run_json("trust show")["trusted"], false);
}
