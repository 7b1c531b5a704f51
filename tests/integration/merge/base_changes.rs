//! Workspaces whose base is renamed, rewritten, merged elsewhere or replaced.

use std::path::PathBuf;

use super::sync::push_from_other_clone;
use crate::support::*;

const MERGE_METHODS: [&str; 4] = ["", "--squash", "--rebase", "--check true"];

/// Creates `parent`, which commits `README` and `parent-file`, and `child` on top of it, which commits `child-file`.
fn create_stack(env: &TestEnvironment) -> (PathBuf, PathBuf) {
    let parent_path = env.create_workspace("parent", "");
    env.commit_file(&parent_path, "parent-file", "x");
    env.commit_file(&parent_path, "README", "first");
    let child_path = env.create_workspace("child", "--base parent");
    env.commit_file(&child_path, "child-file", "x");
    (parent_path, child_path)
}

/// Amends the `README` of the checkout at `path`, and returns the replaced commit.
fn amend_readme(env: &TestEnvironment, path: &std::path::Path) -> String {
    env.run_shell(path, "git rev-parse HEAD; printf amended > README; git commit -qa --amend --no-edit")
}

fn get_base(env: &TestEnvironment, name: &str) -> String {
    env.run_json(&format!("workspace show {name}"))["base"].as_str().unwrap().into()
}

fn list_files(env: &TestEnvironment, revision: &str) -> String {
    env.run_git(&format!("ls-tree --name-only {revision}")).replace('\n', " ")
}

fn list_branches_containing(env: &TestEnvironment, commit: &str) -> String {
    env.run_git(&format!("branch --format=%(refname:short) --contains {commit}"))
}

#[test]
fn merge_after_base_renamed_twice_lands_on_new_name() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "a", "x");
    env.commit_file(&env.create_workspace("b", ""), "b", "x");
    env.run_successfully("workspace merge a --yes");
    env.run_shell(&env.repo, "git branch -m main first; git branch -m first second; git branch master HEAD~");
    assert_eq!(get_base(&env, "b"), "second");
    env.run_successfully("workspace merge --undo --yes");
    env.run_successfully("workspace merge b --check true --yes");
    assert_eq!(list_files(&env, "second"), "README b");
}

#[test]
fn merge_after_parent_merged_and_removed_lands_on_base_of_parent() {
    for method in MERGE_METHODS {
        let env = TestEnvironment::new();
        let (_, child_path) = create_stack(&env);
        env.commit_file(&env.repo, "other", "x");
        env.run_successfully(&format!("workspace merge parent {method} --yes"));
        env.commit_file(&env.repo, "README", "edited after the merge");
        env.run_successfully("workspace remove parent --yes");
        assert_eq!(env.list_branches(), ["child", "main"], "{method}");

        env.run_successfully("workspace clean --yes");
        assert!(child_path.exists());
        assert_eq!(env.run_json("workspace show child")["ahead"], 1, "{method}");
        env.run_successfully("workspace merge child --yes");
        assert_eq!(list_files(&env, "main"), "README child-file other parent-file");
        assert_eq!(env.run_git("log --format=%s main -- parent-file").lines().count(), 1, "{method}");
        assert_eq!(read_file(env.repo.join("README")), "edited after the merge");
        env.run_successfully("workspace remove child --yes");
    }
}

#[test]
fn show_with_merged_parent_keeps_base_until_parent_is_shelved() {
    let env = TestEnvironment::new();
    create_stack(&env);
    env.run_successfully("workspace shelve parent --yes");
    assert_eq!(get_base(&env, "child"), "parent");
    env.run_successfully("workspace restore parent");
    env.run_successfully("workspace merge parent --yes");
    assert_eq!(get_base(&env, "child"), "parent");
    env.run_successfully("workspace shelve parent --yes");
    assert_eq!(get_base(&env, "child"), "main");
}

#[test]
fn merge_after_base_squashed_upstream_and_deleted_lands_on_default_branch() {
    let env = TestEnvironment::new();
    env.add_origin();
    let script = "git branch -q -u origin/main; git switch -q -c feature; echo 1 > one; git add one; git commit -qm One
        echo 2 > one; git commit -qam Two; git push -q -u origin feature; git switch -q main";
    env.run_shell(&env.repo, script);
    env.commit_file(&env.create_workspace("a", "--base feature"), "work", "x");
    push_from_other_clone(&env, "git merge -q --squash origin/feature");
    env.run_shell(&env.repo, "git fetch -q; git branch -q -D feature");

    assert_eq!(get_base(&env, "a"), "origin/main");
    env.run_successfully("workspace sync a");
    assert_eq!(env.run_git("rev-parse a^"), env.run_git("rev-parse origin/main"));
    env.run_successfully("workspace merge a --yes");
    assert_eq!(list_files(&env, "main"), "README one work");
}

#[test]
fn sync_after_unmerged_base_deleted_fails_until_onto_names_another() {
    let env = TestEnvironment::new();
    create_stack(&env);
    env.run_successfully("workspace remove parent --force --yes");
    env.run_git("branch -q -D parent");
    env.run_failing("workspace sync child", 1, "SYNC_BASE_MISSING").assert_stderr_contains("--onto");
    env.run_failing("workspace remove child --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
    env.run_successfully("workspace sync child --onto main");
    assert_eq!(list_files(&env, "child"), "README child-file");
}

#[test]
fn sync_after_base_amended_replays_only_own_commits() {
    for option in ["", "--rebase"] {
        let env = TestEnvironment::new();
        let (parent_path, child_path) = create_stack(&env);
        amend_readme(&env, &parent_path);
        assert_eq!(env.run_json("workspace show child")["ahead"], 1);
        assert_eq!(list_field_values(&env, "workspace files child", "path"), ["child-file"]);
        assert_eq!(env.run_json("workspace conflicts"), serde_json::json!([]));

        env.run_successfully(&format!("workspace sync child {option}"));
        assert_eq!(env.run_git("rev-parse child^"), env.run_git("rev-parse parent"));
        assert_eq!(read_file(child_path.join("README")), "amended");
    }
}

#[test]
fn sync_after_base_amended_keeps_uncommitted_edits() {
    let env = TestEnvironment::new();
    let (parent_path, child_path) = create_stack(&env);
    let replaced_commit = amend_readme(&env, &parent_path);
    write_file(child_path.join("child-file"), "edited");
    env.run_successfully("workspace sync child");
    assert_eq!(read_file(child_path.join("README")), "amended");
    assert_eq!(read_file(child_path.join("child-file")), "edited");

    env.commit_file(&parent_path, "README", "edited again");
    env.run_successfully("workspace commit child -m Edit");
    env.run_successfully("workspace merge child --yes");
    assert_eq!(read_file(parent_path.join("README")), "edited again");
    assert_eq!(read_file(parent_path.join("child-file")), "edited");
    assert_eq!(list_branches_containing(&env, &replaced_commit), "child");
}

#[test]
fn merge_after_base_amended_does_not_restore_replaced_commit() {
    for method in MERGE_METHODS {
        let env = TestEnvironment::new();
        let (parent_path, _) = create_stack(&env);
        let replaced_commit = amend_readme(&env, &parent_path);
        env.run_successfully(&format!("workspace merge child {method} --yes"));
        assert_eq!(read_file(parent_path.join("README")), "amended", "{method}");
        assert_eq!(list_files(&env, "parent"), "README child-file parent-file");
        assert!(!list_branches_containing(&env, &replaced_commit).contains("parent"), "{method}");
        env.run_successfully("workspace remove child --yes");
    }
}

#[test]
fn sync_after_own_rebase_and_amended_base_finds_fork_point_in_reflog() {
    let env = TestEnvironment::new();
    let (parent_path, child_path) = create_stack(&env);
    env.commit_file(&parent_path, "README", "second");
    env.run_shell(&child_path, "git rebase -q parent");
    amend_readme(&env, &parent_path);
    env.run_successfully("workspace sync child --rebase");
    assert_eq!(env.run_git("rev-parse child^"), env.run_git("rev-parse parent"));
}

#[test]
fn sync_after_remote_base_force_pushed_replays_only_own_commits() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "README", "first");
    env.add_origin();
    env.commit_file(&env.create_workspace("a", "--base origin/main"), "work", "x");
    let script =
        "git clone -q origin.git other; cd other; echo amended > README; git commit -qa --amend -m A; git push -qf";
    env.run_shell(&env.home, script);
    env.run_successfully("workspace sync a --rebase");
    assert_eq!(env.run_git("rev-parse a^"), env.run_git("rev-parse origin/main"));
}

#[test]
fn merge_after_commit_moved_from_base_by_reset_lands_that_commit() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "misplaced", "x");
    env.create_workspace("a", "");
    env.run_git("reset -q --hard HEAD~");
    env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
    env.run_successfully("workspace merge a --yes");
    assert_eq!(list_files(&env, "main"), "README misplaced");
}

#[test]
fn merge_after_undo_of_inherited_merge_leaves_that_work_unmerged() {
    for (method, should_sync) in [("", false), ("", true), ("--squash", false)] {
        let env = TestEnvironment::new();
        env.commit_file(&env.create_workspace("a", ""), "a", "x");
        env.run_successfully(&format!("workspace merge a {method} --yes"));
        env.run_successfully("workspace sync a");
        env.commit_file(&env.create_workspace("b", ""), "b", "x");
        env.run_successfully("workspace merge --undo --yes");
        if should_sync {
            env.run_successfully("workspace sync b");
        }
        env.run_successfully("workspace merge b --yes");
        assert_eq!(list_files(&env, "main"), "README b", "{method}");

        env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
        env.run_successfully("workspace merge a --yes");
        assert_eq!(list_files(&env, "main"), "README a b", "{method}");
    }
}

#[test]
fn merge_after_undo_of_own_merge_lands_commits_that_the_workspace_did_not_create() {
    for method in MERGE_METHODS {
        let env = TestEnvironment::new();
        env.run_shell(
            &env.repo,
            "git switch -q -c other; echo x > work; git add work; git commit -qm Work; git switch -q main",
        );
        env.run_shell(&env.create_workspace("a", ""), "git merge -q other");
        env.run_successfully(&format!("workspace merge a {method} --yes"));
        env.run_successfully("workspace sync a");
        env.run_successfully("workspace merge --undo --yes");
        env.run_successfully("workspace sync a");
        env.run_successfully("workspace merge a --yes");
        assert_eq!(list_files(&env, "main"), "README work", "{method}");
    }
}

#[test]
fn merge_after_reset_to_force_pushed_upstream_omits_the_removed_commit() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "secret", "x");
    env.add_origin();
    env.run_git("branch -q -u origin/main");
    env.commit_file(&env.create_workspace("a", ""), "work", "x");
    env.run_shell(&env.home, "git clone -q origin.git other; cd other; git reset -q --hard HEAD~; git push -qf");
    env.run_shell(&env.repo, "git fetch -q; git reset -q --hard origin/main");
    env.run_successfully("workspace merge a --yes");
    assert_eq!(list_files(&env, "main"), "README work");
}

#[test]
fn sync_after_base_recommitted_with_soft_reset_replays_only_own_commits() {
    let env = TestEnvironment::new();
    let (parent_path, _) = create_stack(&env);
    env.run_shell(&parent_path, "git reset -q --soft HEAD~; echo second > README; git commit -qam Again");
    env.run_successfully("workspace sync child --rebase");
    assert_eq!(env.run_git("rev-parse child^"), env.run_git("rev-parse parent"));
}

#[test]
fn sync_after_remote_renamed_default_branch_fetches_the_new_name() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.create_workspace("a", "--base origin/main");
    let script = "git -C ../origin.git branch -m main trunk; git branch -m main trunk; git fetch -q; git branch -qu origin/trunk";
    env.run_shell(&env.repo, script);
    env.run_successfully("workspace sync a");
    assert_eq!(get_base(&env, "a"), "origin/trunk");
}

#[test]
fn sync_onto_other_branch_replays_own_commits_and_changes_base() {
    let env = TestEnvironment::new();
    let (_, child_path) = create_stack(&env);
    env.run_git("branch release");
    env.run_successfully("workspace sync child --onto release");
    assert_eq!(get_base(&env, "child"), "release");
    assert_eq!(env.run_git("rev-parse child^"), env.run_git("rev-parse release"));
    assert!(!child_path.join("parent-file").exists());
    env.run_successfully("workspace merge child --yes");
    assert_eq!(list_files(&env, "release"), "README child-file");
    assert_eq!(list_files(&env, "main"), "README");
}

#[test]
fn sync_onto_with_conflict_changes_base_only_if_conflict_is_kept() {
    let env = TestEnvironment::new();
    let (_, child_path) = create_stack(&env);
    let old_tip = env.commit_file(&child_path, "README", "the child's edit");
    env.run_failing("workspace sync child --onto main", 3, "SYNC_CONFLICT");
    assert_eq!((get_base(&env, "child"), env.run_git("rev-parse child")), ("parent".into(), old_tip));

    env.run_failing("workspace sync child --onto main --keep-conflicts", 3, "SYNC_CONFLICT")
        .assert_stderr_contains("rebase --continue");
    env.run_shell(&child_path, "echo resolved > README; git add README; GIT_EDITOR=true git rebase --continue 2>&1");
    env.run_successfully("workspace merge child --yes");
    assert_eq!(list_files(&env, "main"), "README child-file");
}

#[test]
fn sync_onto_own_branch_or_descendant_is_refused() {
    let env = TestEnvironment::new();
    create_stack(&env);
    env.run_failing("workspace sync parent --onto parent", 3, "SYNC_BASE_CYCLE");
    env.run_failing("workspace sync parent --onto child", 3, "SYNC_BASE_CYCLE");
}

#[test]
fn sync_with_record_of_release_0_2_after_base_amended_replays_only_own_commits() {
    let env = TestEnvironment::new();
    let (parent_path, _) = create_stack(&env);
    env.open_state_db().execute("UPDATE workspaces SET observed_tips = '{}'", []).unwrap();
    amend_readme(&env, &parent_path);
    env.run_successfully("workspace sync child --rebase");
    assert_eq!(env.run_git("rev-parse child^"), env.run_git("rev-parse parent"));
}
