//! `workspace sync`.

use std::path::PathBuf;

use crate::support::*;

/// Creates a workspace that is behind `main`, with a merge commit that adds the file `fixup`.
pub fn create_workspace_with_edited_merge_commit(env: &TestEnvironment, name: &str) {
    let workspace_path = env.create_workspace(name, "");
    env.commit_file(&workspace_path, "own", "x");
    env.commit_file(&env.repo, "one", "x");
    let script = "git merge -q --no-commit main; echo fix > fixup; git add fixup; git commit -qm merge";
    env.run_shell(&workspace_path, script);
    env.commit_file(&env.repo, "two", "x");
}

/// Creates workspace `a`, whose `README` conflicts with that of `main`.
fn create_conflicting_workspace(env: &TestEnvironment) -> PathBuf {
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&workspace_path, "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    workspace_path
}

/// Pushes a commit to `origin` from another clone, after running `edit_script` there.
pub fn push_from_other_clone(env: &TestEnvironment, edit_script: &str) {
    let script =
        format!("git clone -q origin.git other; cd other; {edit_script}; git commit -qam t --allow-empty; git push -q");
    env.run_shell(&env.home, &script);
}

#[test]
fn sync_with_remote_base_fetches_and_continues_after_conflict() {
    let env = TestEnvironment::new();
    env.add_origin();
    let [clean_path, conflicting_path] =
        ["clean", "conflicting"].map(|name| env.create_workspace(name, "--base origin/main"));
    env.commit_file(&clean_path, "own", "x");
    let head = env.commit_file(&conflicting_path, "README", "mine");
    write_file(clean_path.join("own"), "uncommitted");
    push_from_other_clone(&env, "echo theirs > README");

    env.run_failing("workspace sync conflicting clean", 3, "SYNC_CONFLICT")
        .assert_stderr_contains("`origin/main` in README")
        .assert_stderr_contains("1 of 2");
    assert_eq!(read_file(clean_path.join("README")), "theirs\n");
    assert_eq!(read_file(clean_path.join("own")), "uncommitted");
    env.run_failing("workspace sync conflicting --rebase", 3, "SYNC_CONFLICT");
    assert_eq!(
        env.run_shell(&conflicting_path, "git rev-parse HEAD; git status -sb"),
        format!("{head}\n## conflicting")
    );
}

#[test]
fn sync_with_kept_conflict_leaves_merge_in_progress() {
    let env = TestEnvironment::new();
    create_conflicting_workspace(&env);
    env.run_failing("workspace sync a --keep-conflicts", 3, "SYNC_CONFLICT").assert_stderr_contains("merge --continue");
    env.run_failing("workspace shelve a --yes", 3, "GIT_OPERATION_IN_PROGRESS").assert_stderr_contains("`git merge`");
}

#[test]
fn sync_with_kept_conflict_shows_operation_in_list_and_status() {
    let env = TestEnvironment::new();
    let workspace_path = create_conflicting_workspace(&env);
    env.run_successfully("workspace conflicts");
    for (option, operation, expected_state) in [("", "merge", "merging"), ("--rebase", "rebase", "rebasing")] {
        env.run_failing(&format!("workspace sync a --keep-conflicts {option}"), 3, "SYNC_CONFLICT");
        assert_eq!(list_field_values(&env, "workspace list", "operation"), ["null", operation]);
        env.run_successfully("workspace list").assert_stdout_contains(expected_state);
        let status = env
            .run_successfully("status")
            .assert_stdout_contains(expected_state)
            .assert_stdout_contains("inspan workspace show a");
        assert!(!status.stdout.contains("sync"), "{status}");
        env.run_successfully("workspace show a").assert_stdout_contains(&format!("{operation} --abort"));
        env.run_git_in(&workspace_path, [operation, "--abort"]);
    }
    assert_eq!(list_field_values(&env, "workspace list", "operation"), ["null", "null"]);
}

#[test]
fn sync_rebase_with_ignored_file_from_earlier_commit_is_refused() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&workspace_path, ".env", "first");
    let script = "git rm -q --cached .env; echo .env > .gitignore; git add .; git commit -qm x; printf mine > .env";
    env.run_shell(&workspace_path, script);
    env.commit_file(&env.repo, "one", "x");
    env.run_failing("workspace sync a --rebase", 3, "MERGE_WOULD_OVERWRITE_FILES").assert_stderr_contains(": .env");
    assert_eq!(read_file(workspace_path.join(".env")), "mine");
    env.run_successfully("workspace sync a");
}

#[test]
fn sync_rebase_with_edited_merge_commit_is_refused() {
    let env = TestEnvironment::new();
    create_workspace_with_edited_merge_commit(&env, "a");
    env.run_failing("workspace sync a --rebase", 3, "REBASE_WOULD_DROP_CHANGES").assert_stderr_contains("fixup");
    env.run_successfully("workspace sync a");
}

#[test]
fn sync_with_local_target_ahead_uses_it_except_for_tag_base() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.run_git("tag v1");
    let tagged_head = env.commit_file(&env.create_workspace("tagged", "--base v1"), "README", "theirs");
    env.create_workspace("remote", "--base origin/main");
    env.commit_file(&env.repo, "README", "ours");
    env.run_successfully("workspace sync tagged remote")
        .assert_stderr_contains("`tagged` already has all")
        .assert_stderr_contains("Brought `main` into `remote`");
    assert_eq!(env.run_git("rev-parse tagged"), tagged_head);
}

#[test]
fn sync_with_diverged_local_target_uses_it_only_with_target_option() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.run_git("tag v1");
    for (name, options) in [("tagged", "--base v1"), ("remote", "--base origin/main")] {
        env.commit_file(&env.create_workspace(name, options), "README", "theirs");
    }
    env.commit_file(&env.repo, "README", "ours");
    push_from_other_clone(&env, "true");
    env.run_successfully("workspace sync remote").assert_stderr_contains("Brought `origin/main`");
    for name in ["tagged", "remote"] {
        let hinted_command = format!("workspace sync {name} --target --keep-conflicts");
        env.run_failing(&format!("workspace merge {name} --yes"), 3, "MERGE_CONFLICT")
            .assert_stderr_contains(&hinted_command);
        env.run_failing(&hinted_command, 3, "SYNC_CONFLICT").assert_stderr_contains("`main` in README");
    }
}
