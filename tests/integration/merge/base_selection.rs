//! The base that a new workspace gets, and merges into a branch that is behind its upstream.

use super::sync::push_from_other_clone;
use crate::support::*;

/// Makes `main` track `origin/main`, to which another clone has pushed the file `upstream`. Does not fetch.
fn create_environment_with_newer_upstream() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.add_origin();
    env.run_git("branch -q --set-upstream-to origin/main");
    push_from_other_clone(&env, "echo x > upstream; git add upstream");
    env
}

fn create_and_get_base(env: &TestEnvironment, arguments: &str) -> (String, String) {
    let workspace = env.run_json(&format!("workspace new {arguments}"));
    (workspace["base"].as_str().unwrap().into(), workspace["head"].as_str().unwrap().into())
}

fn describe_ref(env: &TestEnvironment, name: &str) -> (String, String) {
    (name.into(), env.run_git(&format!("rev-parse {name}")))
}

#[test]
fn new_with_default_branch_behind_upstream_starts_at_upstream() {
    let env = create_environment_with_newer_upstream();
    assert_eq!(create_and_get_base(&env, "unfetched"), describe_ref(&env, "main"));
    env.run_git("fetch -q");
    assert_eq!(create_and_get_base(&env, "behind"), describe_ref(&env, "origin/main"));
    assert_eq!(create_and_get_base(&env, "explicit --base main"), describe_ref(&env, "main"));
    env.commit_file(&env.repo, "local", "x");
    assert_eq!(create_and_get_base(&env, "diverged"), describe_ref(&env, "main"));
}

#[test]
fn new_with_fetch_option_or_remote_base_fetches_first() {
    for options in ["--fetch", "--fetch --base main", "--base origin/main"] {
        let env = create_environment_with_newer_upstream();
        assert!(!env.create_workspace("stale", "--base origin/main --no-fetch").join("upstream").exists());
        assert!(env.create_workspace("a", options).join("upstream").exists(), "{options}");
    }
}

#[test]
fn new_with_remote_branch_that_was_never_fetched_fetches_it() {
    let env = create_environment_with_newer_upstream();
    env.run_shell(&env.home.join("other"), "git push -q origin HEAD:release/2");
    assert_eq!(create_and_get_base(&env, "a --base origin/release/2"), describe_ref(&env, "origin/release/2"));
    env.run_failing("workspace new b --base origin/absent", 1, "WORKSPACE_BASE_FETCH_FAILED");
}

#[test]
fn new_with_unreachable_remote_base_fails_and_creates_nothing() {
    let env = create_environment_with_newer_upstream();
    std::fs::remove_dir_all(env.home.join("origin.git")).unwrap();
    env.run_failing("workspace new a --base origin/main", 1, "WORKSPACE_BASE_FETCH_FAILED")
        .assert_stderr_contains("--no-fetch");
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn new_with_remote_of_any_name_uses_its_default_branch() {
    let env = TestEnvironment::new();
    let script = "git branch stable; git clone -q --bare . ../company.git; git -C ../company.git symbolic-ref HEAD refs/heads/stable
        git clone -q --bare . ../fork.git; git remote add origin ../fork.git; git remote add company ../company.git
        git fetch -q --all; git remote set-head company -a; git remote set-head origin -a
        git branch -q --set-upstream-to company/stable stable";
    env.run_shell(&env.repo, script);
    assert_eq!(create_and_get_base(&env, "a").0, "stable");
}

#[test]
fn new_with_configured_base_uses_it() {
    let env = TestEnvironment::new();
    env.run_git("branch release");
    env.run_successfully("config set projects.shop.base release");
    assert_eq!(create_and_get_base(&env, "a").0, "release");
    assert_eq!(create_and_get_base(&env, "b --base main").0, "main");
    env.run_successfully("config set projects.shop.base absent");
    env.run_failing("workspace new c", 1, "WORKSPACE_BASE_NOT_FOUND").assert_stderr_contains("projects.shop.base");
}

#[test]
fn merge_into_target_behind_upstream_keeps_upstream_commits_and_can_be_undone() {
    for method in ["", "--squash", "--rebase", "--squash --check true"] {
        let env = create_environment_with_newer_upstream();
        let old_tip = env.run_git("rev-parse main");
        env.commit_file(&env.create_workspace("a", "--fetch"), "work", "x");
        env.run_successfully(&format!("workspace merge a {method} --yes"));
        assert_eq!(env.run_git("rev-parse main^"), env.run_git("rev-parse origin/main"), "{method}");
        assert_eq!(env.run_git("ls-files"), "README\nupstream\nwork");

        env.run_successfully("workspace merge --undo --yes");
        assert_eq!(env.run_git("rev-parse main"), old_tip);
    }
}

#[test]
fn merge_squash_into_target_diverged_from_upstream_is_refused() {
    let env = create_environment_with_newer_upstream();
    env.commit_file(&env.create_workspace("a", "--fetch"), "work", "x");
    env.commit_file(&env.repo, "local", "x");
    env.run_failing("workspace merge a --squash --yes", 3, "MERGE_TARGET_DIVERGED");
    env.run_git("merge -q --no-edit origin/main");
    env.run_successfully("workspace merge a --squash --yes");
    assert_eq!(env.run_git("show --name-only --format= main"), "work");
}
