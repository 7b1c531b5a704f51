//! The creation of pull requests, and their state, checks and reviews.

use serde_json::{Value, json};

use crate::forge::gitea::helpers::{get_pull_request_row, open_pull_request};
use crate::support::GiteaUser::{Author, Outsider, Owner, Reviewer};
use crate::support::*;

#[test]
fn push_with_special_text_sends_it_unchanged_and_not_as_argument() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    env.commit_file(&env.create_workspace("login", ""), "login", "one\n");
    env.run_successfully("workspace push login --pr --draft --title 123 --body '@README, draft=true\n{owner} \"é\"'");

    let pull_request = gitea.get_pull_request(1);
    assert_eq!(pull_request["title"], "WIP: 123");
    assert_eq!(pull_request["body"], "@README, draft=true\n{owner} \"é\"");
    assert!(!gitea.list_api_calls().concat().contains("README"));
    env.run_successfully("workspace push login --pr --title Renamed");
    assert_eq!(gitea.get_pull_request(1)["title"], "WIP: Renamed");
    assert_eq!(get_pull_request_row(&env, "login")["state"], "draft");
}

#[test]
fn push_from_fork_ignores_pull_request_of_same_branch_name() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    env.run_shell(&env.repo, "git push -q origin $(git commit-tree -p main -m Other main^{tree}):refs/heads/login");
    gitea.call_api(Author, "POST", "pulls", json!({"head": "login", "base": "main", "title": "Other"}));
    let fork = gitea.call_api(Outsider, "POST", "forks", json!({"name": gitea.path.replace('/', "-")}));
    gitea.log_in_as(Outsider);
    env.run_git(&format!("remote add fork {}", fork["clone_url"]));
    env.run_shell(
        &env.repo,
        "git config remote.pushDefault fork; git push -q fork :login; git branch -rd origin/login",
    );

    open_pull_request(&env, "login");
    env.run_successfully("workspace push login --pr");
    let heads =
        gitea.list_pull_requests().into_iter().map(|pull_request| pull_request["head"]["repo"]["full_name"].clone());
    assert_eq!(Vec::from_iter(heads), [json!(gitea.path), fork["full_name"].clone()]);
}

#[test]
fn list_with_failure_on_second_page_of_statuses_shows_failed() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create_protected(&mut env, &["build", "test *"], 0);
    open_pull_request(&env, "login");
    let head = gitea.get_head_commit(1);
    gitea.pass_check(1, "build");
    assert_eq!(get_pull_request_row(&env, "login")["checks"], "pending", "a required check has not reported");

    gitea.set_commit_status(&head, "lint", "failure", "");
    for index in 0..50 {
        gitea.set_commit_status(&head, &format!("test {index}"), "success", "");
    }
    assert_eq!(get_pull_request_row(&env, "login")["checks"], "failed");
    gitea.pass_check(1, "lint");
    assert_eq!(get_pull_request_row(&env, "login")["checks"], "passed");
}

#[test]
fn list_without_status_shows_pending_once_repository_has_ci() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    open_pull_request(&env, "login");
    assert_eq!(get_pull_request_row(&env, "login")["checks"], "none");
    gitea.set_commit_status(&env.run_git("rev-parse main"), "ci", "success", "");
    assert_eq!(get_pull_request_row(&env, "login")["checks"], "pending");
}

#[test]
fn list_with_unofficial_stale_or_dismissed_review_ignores_it() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create_protected(&mut env, &[], 1);
    let directory = open_pull_request(&env, "login");
    let get_review = || get_pull_request_row(&env, "login")["review"].clone();
    gitea.submit_review(Outsider, 1, "APPROVED", "", &[]);
    assert_eq!(get_review(), "none");

    gitea.submit_review(Owner, 1, "REQUEST_CHANGES", "No", &[]);
    gitea.approve_pull_request(1);
    gitea.submit_review(Reviewer, 1, "COMMENT", "A remark keeps the approval", &[]);
    assert_eq!(get_review(), "changes-requested");
    let rejection_id = &gitea.call_api(Owner, "GET", "pulls/1/reviews", Value::Null)[1]["id"];
    gitea.call_api(Owner, "POST", &format!("pulls/1/reviews/{rejection_id}/dismissals"), json!({"message": "Done"}));
    assert_eq!(get_review(), "approved");

    env.commit_file(&directory, "login", "three\n");
    env.run_successfully("workspace push login");
    wait_until("the approval to become stale", || get_review() == "none");
}

#[test]
fn list_with_pull_request_missing_from_open_listing_fetches_it_singly() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create_protected(&mut env, &["ci"], 0);
    for name in ["a", "b", "c", "d"] {
        env.commit_file(&env.create_workspace(name, ""), name, "one\n");
    }
    env.run_successfully("workspace push a b c d --pr");
    gitea.pass_check(2, "ci");
    gitea.close_pull_request(4);

    assert_eq!(list_field_values(&env, "pr list", "state"), ["open", "open", "open", "closed"]);
    assert_eq!(list_field_values(&env, "pr list", "checks")[..3], ["pending", "passed", "pending"]);
}
