//! Setups and queries that tests of several modules share.

use serde_json::Value;

use super::{TestEnvironment, read_file, wait_for, wait_until};

/// Returns one field of each row of the JSON output of `list_command`, as text.
pub fn list_field_values(env: &TestEnvironment, list_command: &str, field: &str) -> Vec<String> {
    let to_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    env.run_json(list_command).as_array().unwrap().iter().map(|row| to_text(&row[field])).collect()
}

/// Commits a repository config and approves it.
pub fn commit_trusted_config(env: &TestEnvironment, toml: &str) {
    env.commit_file(&env.repo, ".inspan/config.toml", toml);
    env.run_successfully("trust allow --yes");
}

/// Waits until the file `name` in HOME ends with a newline, and returns its content.
pub fn wait_for_line(env: &TestEnvironment, name: &str) -> String {
    let read_complete_line =
        || std::fs::read_to_string(env.home.join(name)).ok().filter(|to_text| to_text.ends_with('\n'));
    wait_for(name, read_complete_line).trim_end().into()
}

pub fn wait_for_setup_state(env: &TestEnvironment, name: &str, state: &str) {
    wait_until(state, || env.get_list_row("workspace list", name)["setup"] == state);
}

pub fn read_logs(env: &TestEnvironment) -> String {
    let files = std::fs::read_dir(env.get_state_directory().join("logs")).into_iter().flatten();
    files.map(|file| read_file(file.unwrap().path())).collect()
}

/// Creates an environment whose agents are stopped, so that only the test reads their mail.
pub fn create_environment_with_agents(agents: &[&str]) -> TestEnvironment {
    let env = TestEnvironment::new();
    for name in agents {
        env.create_workspace(name, "--agent plain --no-wait");
        env.wait_for_mock_launch(name);
        env.run_successfully(&format!("agent stop {name}"));
    }
    env
}

pub fn collect_field_values(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}
