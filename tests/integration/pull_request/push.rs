//! `workspace push` to a bare repository, without a forge.

use serde_json::json;

use super::*;

#[test]
fn push_without_forge_creates_branch_and_counts_later_commits() {
    let (env, login) = create_local_project();
    assert_eq!(get_workspace_row(&env, "login")["unpushed"], Value::Null);
    let head = get_head(&env, &login);
    let expected = json!([{"name": "login", "remote": "origin", "branch": "login", "commit": head, "pr": null}]);
    assert_eq!(env.run_json("workspace push login"), expected);
    assert_eq!(env.run_json("workspace push login"), expected);
    assert_eq!(get_remote_tip(&env, "origin", "login"), head);
    assert_eq!(get_workspace_row(&env, "login")["unpushed"], 0);

    env.commit_file(&login, "login", "2\n");
    assert_eq!(get_workspace_row(&env, "login")["unpushed"], 1);
    assert_eq!(env.run_json("workspace show login")["unpushed"], 1);
    env.run_shell(&login, "git push -q ~/origin.git login; git fetch -q ~/origin.git login:refs/remotes/origin/login");
    assert_eq!(get_workspace_row(&env, "login")["unpushed"], 0);
}

#[test]
fn list_after_sync_omits_base_commits_from_unpushed() {
    let (env, _) = create_local_project();
    env.run_successfully("workspace push login");
    env.commit_file(&env.repo, "other", "1\n");
    env.run_git("push -q origin main");
    env.run_successfully("workspace sync login");
    assert_eq!(get_workspace_row(&env, "login")["unpushed"], 1);
}

#[test]
fn push_with_git_push_settings_uses_their_remote() {
    let (env, login) = create_local_project();
    env.run_shell(
        &env.repo,
        "for name in fork other; do git init -q --bare ~/$name; git remote add $name ~/$name; done",
    );
    env.run_git("config remote.pushDefault fork");
    assert_eq!(env.run_json("workspace push login")[0]["remote"], "fork");
    env.run_git("config branch.login.pushRemote other");
    assert_eq!(env.run_json("workspace push login")[0]["remote"], "other");
    assert_eq!(get_remote_tip(&env, "other", "login"), get_head(&env, &login));
    assert_eq!(get_remote_tip(&env, "origin", "login"), "");
}

#[test]
fn push_with_separate_push_url_takes_lease_there() {
    let (env, login) = create_local_project();
    env.run_shell(&env.repo, "git init -q --bare ~/fork; git remote set-url --push origin ~/fork");
    env.run_successfully("workspace push login");
    env.run_shell(&login, "git commit -q --amend -m Amended");
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "../fork", "login"), get_head(&env, &login));
}

#[test]
fn push_without_usable_remote_fails_with_its_cause() {
    let env = TestEnvironment::new();
    create_workspace_with_commit(&env, "login", "");
    env.run_failing("workspace push login", 1, "REMOTE_NOT_FOUND");
    env.run_git("remote add origin ../missing.git");
    env.run_failing("workspace push login", 1, "REMOTE_UNAVAILABLE");
    assert_eq!(get_workspace_row(&env, "login")["unpushed"], Value::Null);
}

#[test]
fn push_with_pr_to_unknown_forge_pushes_nothing() {
    let (env, _) = create_local_project();
    env.run_failing("workspace push login --pr", 1, "FORGE_NOT_DETECTED");
    assert_eq!(get_remote_tip(&env, "origin", "login"), "");
}

#[test]
fn push_rejected_by_remote_reports_its_reason() {
    let (env, _) = create_local_project();
    write_script(env.home.join("origin.git/hooks/pre-receive"), "echo 'branch is protected'; exit 1");
    env.run_failing("workspace push login", 3, "PUSH_REJECTED").assert_stderr_contains("branch is protected");
}

#[test]
fn push_after_rewrite_replaces_own_commits() {
    let (env, login) = create_local_project();
    env.run_successfully("workspace push login");
    // The second commit is pushed by git itself.
    env.commit_file(&login, "login", "2\n");
    env.run_git("push -q origin login");
    env.run_shell(&login, "git reset -q --soft main; git commit -qm Squashed");
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "origin", "login"), get_head(&env, &login));
}

#[test]
fn push_after_colleague_commit_and_fetch_is_refused() {
    let (env, login) = create_local_project();
    env.run_successfully("workspace push login");
    let colleague_commit = commit_as_colleague(&env, "login", "review", "1\n");
    env.run_failing("workspace push login", 3, "PUSH_REMOTE_DIVERGED");
    env.run_git("fetch -q");
    env.run_shell(&login, "git commit -q --amend -m Amended");
    env.run_failing("workspace push login", 3, "PUSH_REMOTE_DIVERGED");
    assert_eq!(get_remote_tip(&env, "origin", "login"), colleague_commit);
}

#[test]
fn push_with_colleague_commit_during_hook_is_refused() {
    let (env, login) = create_local_project();
    env.run_successfully("workspace push login");
    let first_commit = get_head(&env, &login);
    let colleague_commit = commit_as_colleague(&env, "login", "review", "1\n");
    let format_update = |commit| format!("git -C ~/origin.git update-ref refs/heads/login {commit}");
    env.run_shell(&env.home, &format_update(&first_commit));
    write_script(env.home.join("hooks/pre-push"), &format_update(&colleague_commit));
    env.run_shell(&login, "git config --global core.hooksPath ~/hooks; git commit -q --amend -m Amended");
    env.run_failing("workspace push login", 3, "PUSH_REMOTE_DIVERGED");
    assert_eq!(get_remote_tip(&env, "origin", "login"), colleague_commit);
}

#[test]
fn push_to_unrelated_branch_with_same_name_is_refused() {
    let (env, login) = create_local_project();
    env.run_git("push -q origin main:refs/heads/login");
    env.run_failing("workspace push login", 3, "PUSH_BRANCH_TAKEN");
    let colleague_commit = commit_as_colleague(&env, "login", "theirs", "1\n");
    env.run_failing("workspace push login", 3, "PUSH_BRANCH_TAKEN");
    env.run_successfully("workspace sync login");
    assert!(!login.join("theirs").exists());

    env.run_successfully("workspace rename login sign-in --branch");
    assert_eq!(env.run_json("workspace push sign-in")[0]["branch"], "sign-in");
    assert_eq!(get_remote_tip(&env, "origin", "login"), colleague_commit);
}

#[test]
fn push_of_workspace_on_remote_branch_updates_that_branch() {
    let (env, _) = create_local_project();
    commit_as_colleague(&env, "release", "theirs", "1\n");
    let release = create_workspace_with_commit(&env, "release", "--base origin/release");
    env.run_successfully("workspace push release");
    assert_eq!(get_remote_tip(&env, "origin", "release"), get_head(&env, &release));
}

#[test]
fn push_killed_after_remote_update_keeps_lease() {
    let (env, login) = create_local_project();
    env.run_successfully("workspace push login");
    // The merge commit is not new work, so only the stored intent identifies it.
    env.commit_file(&env.repo, "other", "1\n");
    env.run_successfully("workspace sync login");
    let hook = env.home.join("origin.git/hooks/post-receive");
    write_script(&hook, r#"kill -KILL "$(cat ~/pid)""#);
    env.run_shell(&env.repo, "! sh -c 'echo $$ > ~/pid; exec inspan workspace push login'");
    std::fs::remove_file(hook).unwrap();
    assert_eq!(get_remote_tip(&env, "origin", "login"), get_head(&env, &login));

    env.run_shell(&login, "git rebase -q main");
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "origin", "login"), get_head(&env, &login));
}

#[test]
fn push_with_uncommitted_changes_warns() {
    let (env, login) = create_local_project();
    write_file(login.join("draft"), "1\n");
    env.run_successfully("workspace push login").assert_stderr_contains("1 uncommitted file");
}

#[test]
fn push_with_base_checked_out_is_refused() {
    let (env, login) = create_local_project();
    env.run_git("switch -q --detach");
    env.run_shell(&login, "git switch -q main; git commit -q --allow-empty -m Direct");
    env.run_failing("workspace push login", 3, "PUSH_BRANCH_IS_BASE");
}

#[test]
fn push_by_agent_is_limited_to_its_workspace() {
    let (env, _) = create_local_project();
    let own_path = env.create_idle_agent("docs", "plain", "");
    env.commit_file(&own_path, "docs", "1\n");
    let run = |line: &str| run_as_agent(&env, "docs", &format!("--json {line}"));
    run("workspace push docs").assert_exit_code(0);
    run("workspace push login").assert_error_code("PUSH_WORKSPACE_NOT_OWNED");
    run("workspace push docs --no-verify").assert_error_code("USER_ONLY_OPERATION");
    run("pr merge docs --yes").assert_error_code("USER_ONLY_OPERATION");
    assert_eq!(get_remote_tip(&env, "origin", "docs"), get_head(&env, &own_path));
    assert_eq!(get_remote_tip(&env, "origin", "login"), "");
}
