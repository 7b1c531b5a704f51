//! `workspace merge --undo`.

use crate::support::*;

const REWRITING_METHODS: [&str; 2] = ["--squash -m Both", "--rebase"];

/// Creates workspace `a` with two commits, and a commit on `main`. Returns the tip of `main`.
fn create_diverged_workspace(env: &TestEnvironment) -> String {
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&workspace_path, "one", "1");
    env.commit_file(&workspace_path, "two", "2");
    env.commit_file(&env.repo, "other", "x")
}

#[test]
fn undo_after_squash_or_rebase_restores_target_and_keeps_uncommitted_edits() {
    for method in REWRITING_METHODS {
        let env = TestEnvironment::new();
        let old_tip = create_diverged_workspace(&env);
        write_file(env.repo.join("README"), "the user's edit");
        env.run_successfully(&format!("workspace merge a {method} --yes"));

        write_file(env.repo.join("one"), "edited after the merge");
        env.run_failing("workspace merge --undo --yes", 3, "MERGE_WOULD_OVERWRITE_FILES");
        env.run_git("checkout one");
        env.run_successfully("workspace merge a --undo --yes");
        assert_eq!(env.run_git("rev-parse HEAD"), old_tip);
        assert_eq!(env.run_git("status -s"), " M README");

        // The work counts as unmerged until it is merged again.
        env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
        env.run_successfully(&format!("workspace merge a {method} --yes"));
        env.run_successfully("workspace remove a --yes");
    }
}

#[test]
fn undo_after_target_moved_is_refused() {
    for method in REWRITING_METHODS {
        let env = TestEnvironment::new();
        create_diverged_workspace(&env);
        env.run_successfully(&format!("workspace merge a {method} --yes"));
        env.commit_file(&env.repo, "later", "x");
        env.run_failing("workspace merge --undo --yes", 3, "MERGE_UNDO_TARGET_MOVED");
        env.run_successfully("workspace remove a --yes");
    }
}

#[test]
fn undo_after_push_is_refused() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    env.run_successfully("workspace merge a --yes");
    env.run_git("push -q origin main");
    env.run_failing("workspace merge --undo --yes", 3, "MERGE_UNDO_ALREADY_PUSHED");
}

#[test]
fn undo_after_rename_uses_current_name() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    env.run_successfully("workspace merge a --yes");
    env.run_successfully("workspace rename a b");
    env.run_failing("workspace merge --undo a --yes", 1, "MERGE_NOT_FOUND").assert_stderr_contains("`a`");
    env.run_successfully("workspace merge --undo b --yes").assert_stderr_contains("merge of `b`");
}

#[test]
fn undo_after_queued_merges_reverts_only_the_last() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "one", "x");
    env.commit_file(&env.create_workspace("b", ""), "two", "x");
    env.run_successfully("workspace merge a b --check true --yes");
    env.run_successfully("workspace merge --undo --yes").assert_stderr_contains("merge of `b`");
    assert_eq!(env.run_git("ls-files"), "README\none");
}
