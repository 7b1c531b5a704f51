//! `workspace sync` after other people have changed the remote.

use super::*;

#[test]
fn sync_with_colleague_commit_merges_it_and_allows_rewrite() {
    let (env, login) = create_local_project();
    env.run_successfully("workspace push login");
    let colleague_commit = commit_as_colleague(&env, "login", "review", "1\n");
    env.commit_file(&login, "login", "2\n");
    env.run_successfully("workspace sync login");
    env.run_git(&format!("merge-base --is-ancestor {colleague_commit} login"));

    env.commit_file(&env.repo, "other", "1\n");
    env.run_successfully("workspace sync login --rebase");
    env.run_successfully("workspace push login");
    assert_eq!(env.run_git("show origin/login:review"), "1");
}

#[test]
fn sync_after_rewrite_copies_only_colleague_commit() {
    let (env, login) = create_local_project();
    env.commit_file(&login, "secret", "1\n");
    env.run_successfully("workspace push login");
    commit_as_colleague(&env, "login", "review", "1\n");
    env.run_shell(&login, "git reset -q --hard HEAD~");
    env.run_successfully("workspace sync login");
    assert_eq!(list_own_subjects(&env, &login), ["Change login", "Change review"]);
    assert_eq!(env.run_shell(&login, "git log -1 --format=%an"), "Colleague");
    assert!(!login.join("secret").exists());
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "origin", "login"), get_head(&env, &login));
}

#[test]
fn sync_with_conflicting_colleague_commit_keeps_push_refused_until_resolved() {
    let (env, login) = create_local_project();
    env.commit_file(&login, "secret", "1\n");
    env.run_successfully("workspace push login");
    commit_as_colleague(&env, "login", "login", "theirs\n");
    env.run_shell(&login, "git reset -q --hard HEAD~");
    let head = env.commit_file(&login, "login", "ours\n");
    env.run_failing("workspace sync login", 3, "SYNC_CONFLICT");
    assert_eq!(get_head(&env, &login), head);
    env.run_failing("workspace push login", 3, "PUSH_REMOTE_DIVERGED");

    env.run_failing("workspace sync login --keep-conflicts", 3, "SYNC_CONFLICT");
    env.run_shell(&login, "echo both > login; git commit -qa --no-edit");
    env.run_successfully("workspace push login");
    assert_eq!(env.run_git("ls-tree --name-only origin/login"), "README\nlogin");
}

#[test]
fn sync_with_remote_base_deleted_after_squash_follows_default_base() {
    let (env, _) = create_local_project();
    commit_as_colleague(&env, "feature", "feature", "1\n");
    commit_as_colleague(&env, "feature", "feature", "2\n");
    let child = create_workspace_with_commit(&env, "child", "--base origin/feature");
    env.run_shell(
        &env.home,
        "git clone -q origin.git forge; cd forge
        git merge -q --squash origin/feature; git commit -qm Feature; git push -q origin main :feature",
    );
    env.run_successfully("workspace sync child");
    assert_eq!(get_workspace_row(&env, "child")["base"], "origin/main");
    assert_eq!(list_own_subjects(&env, &child), ["Change child"]);
}

#[test]
fn sync_with_remote_base_deleted_without_merge_keeps_workspace() {
    let (env, _) = create_local_project();
    commit_as_colleague(&env, "feature", "feature", "1\n");
    let child = create_workspace_with_commit(&env, "child", "--base origin/feature");
    let head = get_head(&env, &child);
    env.run_shell(&env.home, "git -C origin.git branch -qD feature");
    env.run_failing("workspace sync child", 1, "SYNC_BASE_MISSING");
    assert_eq!(get_head(&env, &child), head);
}
