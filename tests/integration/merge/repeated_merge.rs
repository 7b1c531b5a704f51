//! Merging a workspace again after a squash or a rebase, which leave no ancestry between it and its target.

use std::path::PathBuf;

use crate::support::*;

/// Creates a workspace whose two commits add `NAME` and `NAME-debug`.
fn create_workspace_with_commits(env: &TestEnvironment, name: &str) -> PathBuf {
    let workspace_path = env.create_workspace(name, "");
    env.commit_file(&workspace_path, name, "first\n");
    env.commit_file(&workspace_path, &format!("{name}-debug"), "x");
    workspace_path
}

#[test]
fn merge_with_revert_of_merged_change_applies_the_revert() {
    let env = TestEnvironment::new();
    let cases = [
        ("a", "--squash", "--squash"),
        ("b", "--rebase --check true", "--rebase --check true"),
        ("c", "--squash", ""),
        ("d", "--squash --check true", "--check true"),
        ("e", "--squash", "--rebase"),
    ];
    for (name, first_options, second_options) in cases {
        let workspace_path = create_workspace_with_commits(&env, name);
        env.commit_file(&env.repo, "other", name);
        env.run_successfully(&format!("workspace merge {name} {first_options} --yes"));
        env.commit_file(&env.repo, name, "the base's edit\n");
        env.run_shell(&workspace_path, &format!("git rm -q {name}-debug; git commit -qm Tidy"));
        env.run_failing(&format!("workspace remove {name} --yes"), 3, "WORKSPACE_HAS_UNSAVED_WORK")
            .assert_stderr_contains(": 1 commit");
        env.run_successfully(&format!("workspace merge {name} {second_options} --yes"))
            .assert_stderr_contains("Merged");
        assert_eq!(env.run_git(&format!("ls-files {name}*")), name);
        assert_eq!(read_file(env.repo.join(name)), "the base's edit\n");
        env.run_successfully(&format!("workspace remove {name} --yes"));
    }
}

#[test]
fn merge_with_new_edit_of_squashed_lines_does_not_conflict() {
    let env = TestEnvironment::new();
    let workspace_path = create_workspace_with_commits(&env, "a");
    env.run_successfully("workspace merge a --squash --yes");
    env.commit_file(&workspace_path, "a", "second\n");
    assert_eq!(env.run_json("workspace conflicts"), serde_json::json!([]));
    env.run_successfully("workspace merge a --squash --yes");
    assert_eq!([env.run_git("log -1 --format=%s"), env.run_git("show :a")], ["Change a", "second"]);
}

#[test]
fn sync_after_squash_does_not_restore_reverted_changes() {
    let env = TestEnvironment::new();
    let workspace_path = create_workspace_with_commits(&env, "a");
    env.run_successfully("workspace merge a --squash --yes");
    env.commit_file(&workspace_path, "a", "second\n");
    env.run_successfully("workspace merge a --squash --yes");
    env.run_shell(&workspace_path, "git rm -q a-debug; echo third > a; git commit -qam Tidy");
    env.commit_file(&env.repo, "other", "x");
    env.run_successfully("workspace sync a");
    assert_eq!(env.run_shell(&workspace_path, "git ls-files; cat a"), "README\na\nother\nthird");
}

#[test]
fn merge_with_line_reverted_after_external_squash_applies_the_revert() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&env.repo, "code", "1\n2\n3\n4\n5\n");
    env.run_successfully("workspace sync a");
    env.commit_file(&workspace_path, "code", "debug\n1\n2\n3\n4\n5\nkeep\n");
    env.run_shell(&env.repo, "git merge -q --squash a; git commit -qm Squash");
    env.commit_file(&workspace_path, "code", "1\n2\n3\n4\n5\nkeep\n");
    env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK").assert_stderr_contains(": 1 commit");
    env.run_successfully("workspace merge a --squash --yes");
    assert_eq!(read_file(env.repo.join("code")), "1\n2\n3\n4\n5\nkeep\n");
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn merge_with_revert_and_new_work_after_external_squash_applies_both() {
    let env = TestEnvironment::new();
    for (name, method) in [("a", ""), ("b", "--squash"), ("c", "--rebase"), ("d", "--check true"), ("e", "sync")] {
        let workspace_path = create_workspace_with_commits(&env, name);
        env.commit_file(&env.repo, "other", name);
        let extra_step = if method.is_empty() { "echo x > log; git add log" } else { "true" };
        env.run_shell(&env.repo, &format!("git merge -q --squash {name}; {extra_step}; git commit -qm Squash"));
        env.commit_file(&env.repo, name, "the base's edit\n");
        env.run_shell(&workspace_path, &format!("git rm -q {name}-debug; git commit -qm Tidy"));
        env.commit_file(&workspace_path, &format!("{name}-later"), "x");
        if method == "sync" {
            env.run_successfully(&format!("workspace sync {name}"));
            assert!(!workspace_path.join(format!("{name}-debug")).exists());
        }
        env.run_successfully(&format!("workspace merge {name} {} --yes", method.replace("sync", "")));
        assert_eq!(env.run_git(&format!("ls-files {name}*")), format!("{name}\n{name}-later"), "{method}");
        assert_eq!(read_file(env.repo.join(name)), "the base's edit\n", "{method}");
    }
}

#[test]
fn merge_with_commit_reverted_after_external_rebase_applies_the_revert() {
    let env = TestEnvironment::new();
    let workspace_path = create_workspace_with_commits(&env, "a");
    env.commit_file(&env.repo, "other", "x");
    env.run_git("cherry-pick ..a");
    env.commit_file(&env.repo, "a", "the base's edit\n");
    env.run_shell(&workspace_path, "git rm -q a-debug; git commit -qm Tidy");
    env.run_successfully("workspace merge a --squash --yes");
    assert_eq!(env.run_git("ls-files"), "README\na\nother");
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn merge_after_squash_reverted_on_target_merges_again() {
    let env = TestEnvironment::new();
    create_workspace_with_commits(&env, "a");
    for options in ["", "--check true"] {
        env.run_successfully(&format!("workspace merge a --squash {options} --yes")).assert_stderr_contains("Merged");
        env.run_git("revert --no-edit HEAD");
        env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
            .assert_stderr_contains("2 commits");
    }
    env.run_successfully("workspace merge a --squash --yes").assert_stderr_contains("Merged");
}

#[test]
fn merge_after_target_deleted_part_of_squash_does_not_restore_it() {
    let env = TestEnvironment::new();
    create_workspace_with_commits(&env, "a");
    env.run_successfully("workspace merge a --squash --yes");
    env.run_shell(&env.repo, "git rm -q a-debug; git commit -qm 'The base drops a part'");
    env.run_successfully("workspace merge a --squash --yes").assert_stderr_contains("has nothing that");
    assert_eq!(env.run_git("ls-files"), "README\na");
}
