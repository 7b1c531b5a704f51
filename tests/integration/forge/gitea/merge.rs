//! Merges through Gitea, within its rules.

use serde_json::json;

use crate::forge::gitea::helpers::{get_pull_request_row, open_pull_request};
use crate::support::GiteaUser::Owner;
use crate::support::*;

#[test]
fn merge_as_administrator_without_approval_is_refused() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create_protected(&mut env, &[], 1);
    gitea.log_in_as(Owner);
    open_pull_request(&env, "login");
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_MERGE_REFUSED").assert_stderr_contains("enough approvals");

    gitea.approve_pull_request(1);
    env.run_successfully("pr merge login --yes");
    assert_eq!(gitea.get_pull_request(1)["merged"], true);
}

#[test]
fn merge_without_method_uses_one_that_repository_allows() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    let settings = json!({"has_pull_requests": true, "allow_merge_commits": false, "allow_rebase": false});
    gitea.call_api(Owner, "PATCH", "", settings);
    open_pull_request(&env, "login");
    env.run_failing("pr merge login --rebase --yes", 3, "PULL_REQUEST_MERGE_REFUSED");

    env.run_successfully("pr merge login --yes");
    env.run_git("fetch --quiet origin");
    assert_eq!(env.run_git("rev-list --count origin/main"), "2");
}

#[test]
fn merge_of_outdated_branch_reports_that_it_is_behind() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    open_pull_request(&env, "login");
    gitea.commit_as_colleague(&env, "main", "other", "one\n");
    gitea.call_api(Owner, "POST", "branch_protections", json!({"rule_name": "main", "block_on_outdated_branch": true}));
    let main_commit = gitea.get_pull_request(1)["base"]["sha"].clone();
    assert_ne!(gitea.get_pull_request(1)["merge_base"], main_commit);
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_BEHIND_BASE");
}

#[test]
fn list_with_commit_pushed_after_merge_stores_merged_commit() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    env.run_successfully("config set forge.poll-seconds 3600");
    let directory = open_pull_request(&env, "login");
    let merged_commit = gitea.get_head_commit(1);
    gitea.merge_pull_request(1, "squash", false);
    let later_commit = env.commit_file(&directory, "later", "one\n");
    env.run_git_in(&directory, ["push", "--quiet", "origin", "login"]);
    assert_eq!(gitea.get_head_commit(1), later_commit, "Gitea reports the branch's tip as the head");

    assert_eq!(get_pull_request_row(&env, "login")["state"], "merged");
    let sql = "SELECT status ->> 'head_commit' FROM pull_requests";
    assert_eq!(env.open_state_db().query_row(sql, [], |row| row.get::<_, String>(0)).unwrap(), merged_commit);
}
