//! Pushes and pull requests. The tests that need a forge use the shared Gitea.

mod merge;
mod open;
mod push;
mod push_hooks;
mod push_submodules;
mod stacks;
mod sync;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::*;

/// Creates a project with a bare `origin`, and the workspace `login` with one commit. Returns that workspace's path.
fn create_local_project() -> (TestEnvironment, PathBuf) {
    let env = TestEnvironment::new();
    env.add_origin();
    let login = create_workspace_with_commit(&env, "login", "");
    (env, login)
}

/// Creates a project on Gitea whose `main` requires `checks`. Its watchdog is stopped, so only commands query Gitea.
fn create_gitea_project(checks: &[&str]) -> (TestEnvironment, GiteaRepository) {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create_protected(&mut env, checks, 0);
    env.run_successfully("watchdog stop");
    (env, gitea)
}

/// Creates the workspace `name`, and commits a file with that name.
fn create_workspace_with_commit(env: &TestEnvironment, name: &str, options: &str) -> PathBuf {
    let path = env.create_workspace(name, options);
    env.commit_file(&path, name, "1\n");
    path
}

/// Pushes the workspace `name` with `--pr`, and returns the number of its pull request.
#[track_caller]
fn open_pull_request(env: &TestEnvironment, name: &str) -> u64 {
    env.run_json(&format!("workspace push {name} --pr"))[0]["pr"]["number"].as_u64().unwrap()
}

fn get_head(env: &TestEnvironment, checkout: &Path) -> String {
    env.run_git_in(checkout, ["rev-parse", "HEAD"])
}

/// Returns the commit of `branch` on `remote`, or an empty string.
fn get_remote_tip(env: &TestEnvironment, remote: &str, branch: &str) -> String {
    env.run_git(&format!("ls-remote {remote} refs/heads/{branch}")).split('\t').next().unwrap().into()
}

/// Commits a file to `branch` of the bare `origin` from another clone, and returns the commit id.
fn commit_as_colleague(env: &TestEnvironment, branch: &str, file: &str, content: &str) -> String {
    let clone = tempfile::tempdir_in(&env.home).unwrap();
    env.run_shell(
        clone.path(),
        &format!(
            "git clone -q ~/origin.git .; git config user.name Colleague
            git switch -q {branch} || git switch -qc {branch}"
        ),
    );
    let commit = env.commit_file(clone.path(), file, content);
    env.run_git_in(clone.path(), ["push", "-q", "origin", branch]);
    commit
}

/// Lists the subjects of the commits of `checkout` that `origin/main` lacks, oldest first.
fn list_own_subjects(env: &TestEnvironment, checkout: &Path) -> Vec<String> {
    env.run_shell(checkout, "git log --reverse --format=%s origin/main..HEAD").lines().map(Into::into).collect()
}

fn get_workspace_row(env: &TestEnvironment, name: &str) -> Value {
    env.get_list_row("workspace list", name)
}
