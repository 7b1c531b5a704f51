//! The setups that these tests share.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::*;

/// Creates the workspace `name` with one commit of a file of that name, and opens its pull request.
pub fn open_pull_request(env: &TestEnvironment, name: &str) -> PathBuf {
    let directory = env.create_workspace(name, "");
    env.commit_file(&directory, name, "one\ntwo\n");
    env.run_successfully(&format!("workspace push {name} --pr"));
    directory
}

/// Returns the row of `pr list` for the workspace `name`.
pub fn get_pull_request_row(env: &TestEnvironment, name: &str) -> Value {
    env.run_json("pr list").as_array().unwrap().iter().find(|row| row["workspace"] == name).unwrap().clone()
}

/// Logs tea in to `url` with a token that no server knows.
pub fn write_tea_login(env: &TestEnvironment, url: &str) {
    write_file(
        env.home.join(".config/tea/config.yml"),
        format!("logins:\n  - {{name: test, url: '{url}', token: x}}\n"),
    );
}
