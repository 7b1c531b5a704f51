//! The setup and the commands that the team tests share.

use std::path::PathBuf;

use crate::support::*;

pub const CONFIG_FILE: &str = ".inspan/config.toml";

/// The worktrees of the default team's workers.
pub struct WorkerDirectories {
    pub builder: PathBuf,
    pub reviewer: PathBuf,
}

/// Creates a repository whose default team is committed and trusted, but not started.
pub fn create_team_environment() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.append_config("[agent]\ndefault = \"hooked\"");
    env.run_shell(&env.repo, "inspan team init; git add -A; git commit -qm Team; inspan trust allow --yes");
    env
}

/// Replaces the team's members with the TOML lines `members`, and trusts the config.
pub fn set_team_members(env: &TestEnvironment, members: &str) {
    write_file(env.repo.join(CONFIG_FILE), format!("[team.members]\n{members}"));
    env.run_successfully("trust allow --yes");
}

/// Starts the team with the watchdog paused, so that mail wakes no agent and the test acts for every member.
pub fn start_team(env: &TestEnvironment) -> WorkerDirectories {
    env.run_successfully("watchdog pause");
    env.run_successfully("team start");
    let [builder, reviewer] = ["builder", "reviewer"].map(|name| {
        env.wait_for_state(name, "idle");
        env.get_list_row("team status", name)["path"].as_str().unwrap().into()
    });
    WorkerDirectories { builder, reviewer }
}

/// Returns the system prompt of the latest launch of `agent`.
pub fn get_role_prompt(env: &TestEnvironment, agent: &str) -> String {
    let launch = env.wait_for_mock_launch(agent);
    let arguments = launch["argv"].as_array().unwrap();
    let option_index = arguments.iter().position(|argument| argument == "--append-system-prompt").unwrap();
    arguments[option_index + 1].as_str().unwrap().into()
}

/// Sends the builder an assignment with `options`, with `--json`.
pub fn assign_builder(env: &TestEnvironment, options: &str) -> CommandResult {
    env.run_inspan(&format!("--json --as lead mail send builder Do --kind assignment {options}"))
}

/// Archives the reviewer's mail, and assigns it a review of `main..head`, with `--json`.
pub fn assign_review(env: &TestEnvironment, head: &str) -> CommandResult {
    env.run_successfully("--as reviewer mail inbox --archive");
    env.run_inspan(&format!("--json --as lead mail send reviewer Check --kind assignment --base main --head {head}"))
}

/// Sends the lead a handoff from `worker` with `options`, with `--json`.
pub fn send_handoff(env: &TestEnvironment, worker: &str, options: &str) -> CommandResult {
    env.run_inspan(&format!("--json --as {worker} mail send lead Done --kind handoff {options}"))
}
