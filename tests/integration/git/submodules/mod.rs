//! Repositories with submodules.

mod commit;
mod create;
mod dispatch;
mod merge;
mod remove;
mod status;
mod sync;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::TestEnvironment;

/// git with the setting that local submodule URLs need. inspan runs with the default, which refuses them.
const GIT: &str = "git -c protocol.file.allow=always";

/// Creates a project with the submodule `library` at `vendor/lib`, which has the submodule `inner`.
///
/// Both have a file `version` with the content `1`, and ignore `*.env`. Their remotes no longer exist.
fn create_environment() -> TestEnvironment {
    let env = TestEnvironment::new();
    for name in ["inner", "library"] {
        create_library(&env, name);
    }
    env.run_shell(&env.home.join("library"), &format!("{GIT} submodule add -q ~/inner inner; git commit -qm Inner"));
    env.run_shell(
        &env.repo,
        &format!(
            "{GIT} submodule add -q --name library ~/library vendor/lib; git commit -qm Library
            {GIT} submodule update -q --init --recursive; rm -rf ~/library ~/inner"
        ),
    );
    env
}

/// Creates the repository `~/NAME`, and returns its path.
fn create_library(env: &TestEnvironment, name: &str) -> PathBuf {
    let directory = env.home.join(name);
    env.init_repo(&directory);
    env.run_shell(&directory, "printf 1 > version; echo '*.env' > .gitignore; git add .; git commit -qm Version");
    directory
}

/// Commits `content` as `file` in the submodule of `checkout`, and then the gitlink. Returns the submodule's commit.
fn commit_in_library(env: &TestEnvironment, checkout: &Path, file: &str, content: &str) -> String {
    let commit = env.commit_file(&checkout.join("vendor/lib"), file, content);
    env.run_shell(checkout, "git add vendor/lib; git commit -qm 'Update the library'");
    commit
}

/// Returns the commit that `revision` records for the submodule.
fn get_gitlink(env: &TestEnvironment, revision: &str) -> String {
    env.run_git(&format!("rev-parse {revision}:vendor/lib"))
}

/// Asserts that git itself reports no change in `checkout`, or in its submodules.
#[track_caller]
fn assert_git_status_clean(env: &TestEnvironment, checkout: &Path) {
    assert_eq!(env.run_shell(checkout, "git status --porcelain --ignore-submodules=none"), "");
}

/// Returns whether `workspace list` shows `name` as dirty. It lists three times, so that the status cache is used.
#[track_caller]
fn is_dirty(env: &TestEnvironment, name: &str) -> bool {
    let values: Vec<Value> = (0..3).map(|_| env.get_list_row("workspace list", name)["dirty"].clone()).collect();
    assert!(values.iter().all(|value| *value == values[0]), "{values:?}");
    values[0].as_bool().unwrap()
}
