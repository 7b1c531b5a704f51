//! Pull requests of workspaces that are based on other workspaces.

use super::*;

/// Creates `parent` with two commits and `child` on it, with the pull requests 1 and 2. Returns both paths.
fn create_stack(env: &TestEnvironment) -> (PathBuf, PathBuf) {
    let parent = create_workspace_with_commit(env, "parent", "");
    env.commit_file(&parent, "parent", "2\n");
    let child = create_workspace_with_commit(env, "child", "--base parent");
    let reports = env.run_json("workspace push child parent --pr");
    assert_eq!([&reports[0]["pr"]["base"], &reports[1]["pr"]["base"]], ["main", "parent"]);
    (parent, child)
}

/// Syncs and pushes `child`, and asserts that its pull request then has only its own commit, for `main`.
#[track_caller]
fn assert_child_restacks(env: &TestEnvironment, gitea: &GiteaRepository, child: &Path) {
    env.run_successfully("workspace sync child --rebase");
    assert_eq!(list_own_subjects(env, child), ["Change child"]);
    assert_eq!(env.run_json("workspace push child")[0]["pr"]["base"], "main");
    assert_eq!(gitea.get_pull_request(2)["base"]["ref"], "main");
    assert_eq!(gitea.get_head_commit(2), get_head(env, child));
}

#[test]
fn push_with_unpushed_parent_is_refused() {
    let (env, gitea) = create_gitea_project(&[]);
    let parent = create_workspace_with_commit(&env, "parent", "");
    create_workspace_with_commit(&env, "child", "--base parent");
    env.run_failing("workspace push child --pr", 3, "PULL_REQUEST_BASE_NOT_PUSHED");
    env.run_successfully("workspace push parent");
    env.commit_file(&parent, "parent", "2\n");
    env.run_successfully("workspace sync child");
    env.run_failing("workspace push child --pr", 3, "PULL_REQUEST_BASE_NOT_PUSHED");
    assert_eq!(gitea.list_pull_requests().len(), 0);
}

#[test]
fn sync_after_parent_is_merged_by_each_strategy_replays_only_child() {
    for (strategy, should_delete_branch) in [("squash", true), ("rebase", false), ("merge", false)] {
        let (env, gitea) = create_gitea_project(&[]);
        let (_, child) = create_stack(&env);
        gitea.merge_pull_request(1, strategy, should_delete_branch);
        assert_child_restacks(&env, &gitea, &child);
    }
}

#[test]
fn merge_of_child_is_refused_until_it_is_restacked_and_retargeted() {
    let (env, gitea) = create_gitea_project(&[]);
    let (_, child) = create_stack(&env);
    env.run_failing("pr merge child --yes", 3, "PULL_REQUEST_STACKED");
    env.run_successfully("pr merge parent --squash --yes");
    env.run_failing("pr merge child --yes", 3, "PULL_REQUEST_STACKED");
    env.run_successfully("workspace push child").assert_stderr_contains("merged or replaced");
    env.run_failing("pr merge child --yes", 3, "PULL_REQUEST_STACKED");

    env.run_successfully("workspace sync child");
    assert_eq!(list_own_subjects(&env, &child), ["Change child"]);
    env.run_successfully("workspace push child");
    env.run_successfully("pr merge child --squash --yes");
    assert_eq!(gitea.get_pull_request(2)["base"]["ref"], "main");
    env.run_successfully("workspace clean --yes");
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main"]);
}

#[test]
fn sync_after_parent_is_amended_merged_and_removed_drops_its_old_commits() {
    let (env, gitea) = create_gitea_project(&[]);
    let (parent, child) = create_stack(&env);
    env.run_shell(&parent, "echo amended > parent; git commit -qa --amend --no-edit");
    env.run_successfully("workspace push parent");
    env.run_successfully("pr merge parent --squash --yes");
    env.run_successfully("workspace remove parent --yes");
    assert_child_restacks(&env, &gitea, &child);
    assert_eq!(read_file(child.join("parent")), "amended\n");
}

#[test]
fn sync_of_all_after_amended_parent_restacks_each_level() {
    let (env, gitea) = create_gitea_project(&[]);
    let (parent, _) = create_stack(&env);
    let grandchild = create_workspace_with_commit(&env, "api", "--base child");
    env.run_shell(&parent, "git commit -q --amend -m Amended");
    env.run_successfully("workspace sync --all");
    assert_eq!(list_own_subjects(&env, &grandchild), ["Change parent", "Amended", "Change child", "Change api"]);
    env.run_successfully("workspace push api child parent --pr");
    assert_eq!([2, 3].map(|number| gitea.get_pull_request(number)["base"]["ref"].clone()), ["parent", "child"]);
}

#[test]
fn sync_of_child_with_later_work_of_merged_parent_stays_on_parent() {
    let (env, gitea) = create_gitea_project(&[]);
    let (parent, child) = create_stack(&env);
    env.commit_file(&parent, "later", "1\n");
    env.run_successfully("workspace sync child");
    gitea.merge_pull_request(1, "squash", false);
    env.run_successfully("workspace sync child");
    assert_eq!(get_workspace_row(&env, "child")["base"], "parent");
    assert!(child.join("later").exists());
}
