//! The isolation of checks and of other processes from the project's other checkouts.

mod copied_files;
mod environment;
mod scratch;
mod setup_outputs;

use std::path::PathBuf;

use crate::support::*;

/// Creates a workspace with one commit, and without running the setup script there.
#[track_caller]
fn create_workspace_with_commit(env: &TestEnvironment, name: &str) -> PathBuf {
    let directory = env.create_workspace(name, "--no-setup");
    env.commit_file(&directory, &format!("{name}.txt"), "work\n");
    directory
}
