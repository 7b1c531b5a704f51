//! `pr wait`, `pr merge`, and the removal of merged workspaces.

use serde_json::json;

use super::*;

#[test]
fn merge_with_unfinished_or_failed_checks_is_refused_until_they_pass() {
    let (env, gitea) = create_gitea_project(&["ci"]);
    let login = create_workspace_with_commit(&env, "login", "");
    let number = open_pull_request(&env, "login");
    let head = get_head(&env, &login);
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_CHECKS_NOT_PASSED");
    env.run_failing("pr wait login --until checks --timeout 0", 4, "PULL_REQUEST_WAIT_TIMED_OUT");

    // Gitea itself would merge it, because it does not require this check.
    gitea.pass_check(number, "ci");
    gitea.set_commit_status(&head, "lint", "failure", "");
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_CHECKS_NOT_PASSED").assert_stderr_contains("lint");
    env.run_failing("pr wait login --until merged", 1, "PULL_REQUEST_CHECKS_FAILED");

    gitea.set_commit_status(&head, "lint", "pending", "");
    let wait = env.spawn_inspan("pr wait login --until checks");
    gitea.pass_check(number, "lint");
    wait.wait_for_exit().assert_exit_code(0);
    assert_eq!(env.run_json("pr merge login --squash --yes")["state"], "merged");
    assert_eq!(gitea.get_pull_request(number)["merged"], true);
    env.run_successfully("pr merge login --yes");
    env.run_successfully("pr wait login --until merged");
}

#[test]
fn merge_with_other_commits_than_workspace_is_refused() {
    let (env, gitea) = create_gitea_project(&["ci"]);
    let login = create_workspace_with_commit(&env, "login", "");
    let number = open_pull_request(&env, "login");
    gitea.pass_check(number, "ci");
    env.commit_file(&login, "login", "2\n");
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_HEAD_DIFFERS");
    assert_eq!(env.run_json("workspace push login")[0]["pr"]["checks"], "pending");

    gitea.pass_check(number, "ci");
    gitea.commit_as_colleague(&env, "login", "review", "1\n");
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_HEAD_DIFFERS");
    assert_eq!(gitea.get_pull_request(number)["merged"], false);
}

#[test]
fn merge_of_draft_or_closed_pull_request_is_refused() {
    let (env, gitea) = create_gitea_project(&[]);
    create_workspace_with_commit(&env, "login", "");
    assert_eq!(env.run_json("workspace push login --draft")[0]["pr"]["state"], "draft");
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_NOT_OPEN");
    gitea.close_pull_request(1);
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_NOT_OPEN");
    env.run_failing("pr wait login --until merged", 1, "PULL_REQUEST_CLOSED");
    env.run_failing("workspace remove login --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
}

#[test]
fn merge_with_auto_waits_for_checks_and_approval() {
    let (env, gitea) = create_gitea_project(&["ci"]);
    gitea.call_api(GiteaUser::Owner, "PATCH", "branch_protections/main", json!({"required_approvals": 1}));
    create_workspace_with_commit(&env, "login", "");
    let number = open_pull_request(&env, "login");
    assert_eq!(env.run_json("pr merge login --auto --yes")["auto_merge"], true);
    gitea.pass_check(number, "ci");
    env.run_failing("pr merge login --yes", 3, "PULL_REQUEST_MERGE_REFUSED");
    env.run_failing("pr wait login --until approved --timeout 0", 4, "PULL_REQUEST_WAIT_TIMED_OUT");
    gitea.approve_pull_request(number);
    env.run_successfully("pr wait login --until merged");
    assert_eq!(gitea.get_pull_request(number)["merged"], true);
}

#[test]
fn merge_with_auto_is_cancelled_by_new_commit() {
    let (env, gitea) = create_gitea_project(&["ci"]);
    create_workspace_with_commit(&env, "login", "");
    let number = open_pull_request(&env, "login");
    env.run_successfully("pr merge login --auto --yes");
    let colleague_commit = gitea.commit_as_colleague(&env, "login", "review", "1\n");
    gitea.set_commit_status(&colleague_commit, "ci", "success", "");
    assert_eq!(env.run_json("pr wait login --until checks")["auto_merge"], false);
    assert_eq!(gitea.get_pull_request(number)["merged"], false);
}

#[test]
fn clean_after_merge_by_each_strategy_removes_workspaces_without_fetch() {
    let (env, gitea) = create_gitea_project(&[]);
    let old_tip = env.run_git("rev-parse origin/main");
    let strategies = ["merge", "rebase", "squash"];
    let numbers = strategies.map(|strategy| {
        let path = create_workspace_with_commit(&env, strategy, "");
        env.commit_file(&path, strategy, "2\n");
        open_pull_request(&env, strategy)
    });
    gitea.commit_as_colleague(&env, "squash", "review", "1\n");
    env.commit_file(Path::new(env.run_successfully("workspace path rebase").stdout.trim()), "later", "1\n");
    wait_until("Gitea to process the push", || {
        env.run_git(&format!("ls-remote origin refs/pull/{}/head", numbers[2]))
            .starts_with(&gitea.get_head_commit(numbers[2]))
    });
    for (number, strategy) in numbers.into_iter().zip(strategies) {
        gitea.merge_pull_request(number, strategy, true);
    }
    env.run_successfully("workspace clean --yes");
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main", "rebase"]);
    assert_eq!(env.run_git("rev-parse origin/main"), old_tip);
}

#[test]
fn sync_with_pull_request_takes_remote_base_and_no_local_commit() {
    let (env, gitea) = create_gitea_project(&[]);
    let login = create_workspace_with_commit(&env, "login", "");
    create_workspace_with_commit(&env, "docs", "");
    open_pull_request(&env, "login");
    gitea.merge_pull_request(open_pull_request(&env, "docs"), "squash", true);
    env.commit_file(&env.repo, "private", "1\n");
    env.run_successfully("workspace sync login");
    assert!(login.join("docs").exists());
    assert!(!login.join("private").exists());
}
