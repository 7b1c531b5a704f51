//! Tests profiles, roles, resuming, dialogs and reports with mock agents.

mod answer;
mod messages;
mod multiple_agents;
mod profiles;
mod reports;
mod resume;
mod state;

use std::fs::File;
use std::process::Command;

use serde_json::Value;

use crate::support::*;

/// Builds the command `line` with the environment variables of the latest launch of `agent`.
fn build_agent_command(env: &TestEnvironment, agent: &str, line: &str) -> Command {
    let launch = env.wait_for_mock_launch(agent);
    let mut command = env.build_inspan_command(line);
    for name in ["INSPAN_AGENT", "INSPAN_PROJECT_STORE", "INSPAN_LAUNCH"] {
        command.env(name, launch["env"][name].as_str().unwrap());
    }
    command
}

/// Runs the command `line` as a child process of `agent` would.
fn run_as_agent(env: &TestEnvironment, agent: &str, line: &str) -> CommandResult {
    env.spawn_command(&mut build_agent_command(env, agent, line)).wait_for_exit()
}

/// Runs `hook_command` with `payload` on its stdin, and asserts that it succeeds.
fn run_hook(env: &TestEnvironment, mut hook_command: Command, payload: Value) {
    let payload_path = env.home.join("payload");
    write_file(&payload_path, payload.to_string());
    env.spawn_command(hook_command.stdin(File::open(payload_path).unwrap())).wait_for_exit().assert_exit_code(0);
}

fn get_launch_arguments(env: &TestEnvironment, agent: &str) -> Vec<String> {
    serde_json::from_value(env.wait_for_mock_launch(agent)["argv"].clone()).unwrap()
}

/// Returns the argument that follows `option` in the latest launch of `agent`.
fn get_option_value(env: &TestEnvironment, agent: &str, option: &str) -> Option<String> {
    get_launch_arguments(env, agent).into_iter().skip_while(|argument| argument != option).nth(1)
}
