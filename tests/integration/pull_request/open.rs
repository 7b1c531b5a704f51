//! `workspace push --pr` and `pr list`.

use serde_json::json;

use super::*;

#[test]
fn push_with_pr_concurrently_opens_one_pull_request() {
    let (env, gitea) = create_gitea_project(&["ci"]);
    create_workspace_with_commit(&env, "login", "");
    let commands = [(); 3].map(|()| env.spawn_inspan("workspace push login --pr"));
    let expected_url = format!("{}/pulls/1", gitea.url);
    for command in commands {
        assert_eq!(command.wait_for_exit().assert_exit_code(0).stdout.trim(), expected_url);
    }
    assert_eq!(gitea.list_pull_requests().len(), 1);
    assert_eq!(gitea.get_pull_request(1)["title"], "Change login");

    let row = &env.run_json("pr list")[0];
    let fields = ["workspace", "number", "url", "base", "state", "checks", "review"].map(|key| row[key].clone());
    assert_eq!(json!(fields), json!(["login", 1, expected_url, "main", "open", "pending", "none"]));
    let call_count = gitea.list_api_calls().len();
    assert_eq!(get_workspace_row(&env, "login")["pr"], *row);
    assert_eq!(gitea.list_api_calls().len(), call_count);
}

#[test]
fn push_with_pr_opened_by_hand_adopts_it_and_keeps_its_text() {
    let (env, gitea) = create_gitea_project(&[]);
    let login = create_workspace_with_commit(&env, "login", "");
    env.run_git("push -q origin login");
    let pull_request = json!({"head": "login", "base": "main", "title": "Mine", "body": "By hand"});
    gitea.call_api(GiteaUser::Author, "POST", "pulls", pull_request);
    let head = env.commit_file(&login, "login", "2\n");
    assert_eq!(env.run_json("workspace push login --pr")[0]["pr"]["commit"], head);
    assert_eq!(gitea.list_pull_requests().len(), 1);
    assert_eq!(gitea.get_pull_request(1)["body"], "By hand");

    env.run_successfully("workspace push login --title Better");
    let pull_request = gitea.get_pull_request(1);
    assert_eq!([&pull_request["title"], &pull_request["body"]], ["Better", "By hand"]);
}

#[test]
fn push_with_card_and_template_describes_work_and_closes_issue() {
    let mut env = TestEnvironment::new();
    env.commit_file(&env.repo, ".github/PULL_REQUEST_TEMPLATE.md", "## Summary\n\n## Testing\n\n- [ ] Reviewed\n");
    let gitea = GiteaRepository::create(&mut env);
    env.run_successfully("watchdog stop");
    gitea.create_issue(GiteaUser::Reviewer, "Let users log in", "They cannot.", &[]);
    env.run_successfully("board import --issues");
    let card = list_field_values(&env, "board list", "id").remove(0);
    let login = create_workspace_with_commit(&env, "login", "");
    env.run_successfully("script set check 'test -f login' --workspace login");
    env.run_successfully(&format!("board edit {card} --workspace login"));
    env.run_successfully(&format!("board check {card}"));

    let pull_request = gitea.get_pull_request(open_pull_request(&env, "login"));
    assert_eq!(pull_request["title"], "Let users log in");
    let body = pull_request["body"].as_str().unwrap();
    assert!(body.starts_with("Closes #1\n\n## Summary\n\n") && body.contains("They cannot."), "{body}");
    let commit = &get_head(&env, &login)[..10];
    let ending =
        format!("- Change login\n\n## Testing\n\nThe check `` test -f login `` passed on {commit}.\n\n- [ ] Reviewed");
    assert!(body.ends_with(&ending), "{body}");
}

#[test]
fn push_with_fork_as_push_remote_opens_pull_request_upstream() {
    let (env, gitea) = create_gitea_project(&[]);
    let fork = gitea.call_api(GiteaUser::Author, "POST", "forks", json!({}));
    env.run_git(&format!("remote add fork {}", fork["clone_url"].as_str().unwrap()));
    env.run_git("config remote.pushDefault fork");
    create_workspace_with_commit(&env, "login", "");
    let number = open_pull_request(&env, "login");
    assert_eq!(gitea.get_pull_request(number)["head"]["repo"]["full_name"], fork["full_name"]);
    assert_eq!(get_remote_tip(&env, "origin", "login"), "");

    create_workspace_with_commit(&env, "child", "--base login");
    env.run_failing("workspace push child --pr", 3, "PULL_REQUEST_BASE_NOT_PUSHED").assert_stderr_contains("fork");
}

#[test]
fn push_with_pr_without_commits_is_refused() {
    let (env, gitea) = create_gitea_project(&[]);
    env.create_workspace("login", "");
    env.run_failing("workspace push login --pr", 3, "PULL_REQUEST_EMPTY");
    assert_eq!(gitea.list_pull_requests().len(), 0);
    env.run_failing("pr wait login", 1, "PULL_REQUEST_NOT_FOUND");
}

#[test]
fn push_after_failed_creation_opens_one_pull_request() {
    let (env, gitea) = create_gitea_project(&[]);
    create_workspace_with_commit(&env, "login", "");
    gitea.fail_api_calls("POST", 503);
    env.run_failing("workspace push login --pr", 1, "FORGE_UNAVAILABLE");
    gitea.stop_failing_api_calls();
    assert_eq!(open_pull_request(&env, "login"), 1);
    // A kill between the creation and its record leaves this state.
    env.open_state_db().execute("DELETE FROM pull_requests", []).unwrap();
    assert_eq!(open_pull_request(&env, "login"), 1);
    assert_eq!(gitea.list_pull_requests().len(), 1);
}

#[test]
fn list_with_unavailable_forge_shows_unknown_and_still_pushes() {
    let (env, gitea) = create_gitea_project(&["ci"]);
    let login = create_workspace_with_commit(&env, "login", "");
    gitea.pass_check(open_pull_request(&env, "login"), "ci");
    assert_eq!(env.run_json("pr list")[0]["checks"], "passed");

    gitea.fail_api_calls("", 503);
    let rows: Value = serde_json::from_str(&env.run_failing("pr list", 1, "FORGE_UNAVAILABLE").stdout).unwrap();
    assert_eq!([&rows[0]["state"], &rows[0]["checks"]], ["unknown", "unknown"]);
    assert_eq!(get_workspace_row(&env, "login")["pr"]["checks"], "unknown");
    env.run_failing("pr merge login --yes", 1, "FORGE_UNAVAILABLE");
    env.run_failing("pr wait login --timeout 0", 4, "PULL_REQUEST_WAIT_TIMED_OUT");
    let head = env.commit_file(&login, "login", "2\n");
    env.run_successfully("workspace push login").assert_stderr_contains("cannot update the pull request");
    assert_eq!(get_remote_tip(&env, "origin", "login"), head);

    gitea.stop_failing_api_calls();
    assert_eq!(env.run_json("pr list")[0]["checks"], "pending");
}

#[test]
fn push_after_rename_keeps_open_pull_request() {
    let (env, gitea) = create_gitea_project(&[]);
    create_workspace_with_commit(&env, "login", "");
    open_pull_request(&env, "login");
    env.run_successfully("workspace rename login sign-in --branch");
    assert_eq!(env.run_json("workspace push sign-in --pr")[0]["branch"], "login");
    assert_eq!(gitea.list_pull_requests().len(), 1);
}

#[test]
fn push_with_new_work_after_squash_opens_new_pull_request() {
    let (env, gitea) = create_gitea_project(&[]);
    let login = create_workspace_with_commit(&env, "login", "");
    env.commit_file(&login, "login", "2\n");
    gitea.merge_pull_request(open_pull_request(&env, "login"), "squash", false);
    assert_eq!(env.run_json("workspace push login --pr")[0]["pr"]["state"], "merged");

    env.commit_file(&login, "later", "1\n");
    env.run_failing("workspace remove login --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK").assert_stderr_contains("1 commit");
    env.run_successfully("workspace sync login");
    assert_eq!(list_own_subjects(&env, &login), ["Change later"]);
    assert_eq!(open_pull_request(&env, "login"), 2);
    assert_eq!(gitea.get_pull_request(2)["title"], "Change later");
}

#[test]
fn push_by_sandboxed_agent_needs_open_pull_request() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    let login = env.create_idle_agent("login", "plain", "");
    env.wait_for_watchdog_pid();
    // Only the state directory is read-only, because the broker's worker must write the repository.
    let push_in_sandbox = || {
        let sandbox = Sandbox::with_writable_directories(&env, &[get_store_directory(&env), env.repo.join(".git")]);
        sandbox.run_as_agent("login", "--json workspace push")
    };
    env.commit_file(&login, "login", "1\n");
    push_in_sandbox().assert_exit_code(3).assert_error_code("PUSH_FROM_SANDBOX");
    let number = open_pull_request(&env, "login");
    let head = env.commit_file(&login, "login", "2\n");
    push_in_sandbox().assert_exit_code(0).assert_stdout_contains(&head);
    assert_eq!(gitea.get_head_commit(number), head);
}
