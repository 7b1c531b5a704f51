//! `workspace merge` without a check, and the `workspace commit` that precedes it.

use insta::assert_snapshot;

use crate::support::*;

/// Creates workspace `release` from `origin/release`, so that its branch is also its target, with one commit.
fn create_workspace_on_own_target(env: &TestEnvironment) {
    env.add_origin();
    env.run_git("push -q origin main:release");
    env.commit_file(&env.create_workspace("release", "--base origin/release"), "fix", "x");
}

#[test]
fn merge_by_default_creates_merge_commit_and_does_not_push() {
    let env = TestEnvironment::new();
    let origin_path = env.add_origin();
    let old_tip = env.run_git("rev-parse main");
    let head = env.commit_file(&env.create_workspace("a", "--base origin/main"), "new", "x");
    env.run_git("config branch.main.mergeOptions '--squash -s ours'");
    write_file(env.repo.join("README"), "the user's edit");
    assert_snapshot!(env.run_inspan("workspace merge a --yes"), @"Merged `a` (1 commit) into `main` as <commit>");
    assert_eq!(env.run_git("log -1 --format=%P"), format!("{old_tip} {head}"));
    assert_eq!(read_file(env.repo.join("new")), "x");
    assert_eq!(read_file(env.repo.join("README")), "the user's edit");
    assert_eq!(env.run_git_in(&origin_path, ["rev-parse", "main"]), old_tip);
    assert_eq!(env.get_list_row("workspace list", "a")["ahead"], 0);
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn merge_without_terminal_requires_yes_only_for_unmerged_commits() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    env.run_failing("workspace merge a", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("--yes");
    env.run_successfully("workspace merge a --yes");
    env.run_successfully("workspace merge a").assert_stderr_contains("has nothing that `main` lacks");
}

#[test]
fn merge_with_squash_or_rebase_adds_commits_once() {
    for (method, expected_subjects) in [("--squash -m Both", "Both"), ("--rebase", "Change two\nChange one")] {
        let env = TestEnvironment::new();
        let workspace_path = env.create_workspace("a", "");
        env.commit_file(&workspace_path, "one", "1");
        env.commit_file(&workspace_path, "two", "2");
        let old_tip = env.commit_file(&env.repo, "other", "x");
        write_file(env.repo.join("README"), "the user's edit");
        let command = format!("workspace merge a {method} --yes");
        env.run_successfully(&command);
        assert_eq!(env.run_git(&format!("log --format=%s {old_tip}..")), expected_subjects);
        env.run_successfully(&command).assert_stderr_contains("has nothing that");
    }
}

#[test]
fn merge_with_conflict_leaves_target_unchanged() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "README", "theirs");
    let old_tip = env.commit_file(&env.repo, "README", "ours");
    env.run_failing("workspace merge a --yes", 3, "MERGE_CONFLICT");
    assert_eq!(env.run_git("rev-parse HEAD"), old_tip);
    assert_eq!(env.run_git("status --porcelain"), "");
    assert!(!env.repo.join(".git/MERGE_HEAD").exists());
}

#[test]
fn merge_with_target_in_another_workspace_updates_that_checkout() {
    let env = TestEnvironment::new();
    let lower_path = env.create_workspace("lower", "");
    env.commit_file(&env.create_workspace("upper", "--base lower"), "new", "x");
    env.run_successfully("workspace merge upper --yes").assert_stderr_contains("into `lower`");
    assert!(lower_path.join("new").exists());
    assert!(!env.repo.join("new").exists());
}

#[test]
fn merge_without_checked_out_target_moves_only_the_target() {
    let env = TestEnvironment::new();
    env.run_git("switch -q -c elsewhere");
    let other_tip = env.run_git("rev-parse elsewhere");
    for (name, method) in [("a", ""), ("b", "--squash"), ("c", "--rebase")] {
        env.commit_file(&env.create_workspace(name, ""), name, "x");
        env.run_successfully(&format!("workspace merge {name} {method} --yes"));
    }
    assert_eq!(env.run_git("ls-tree --name-only main"), "README\na\nb\nc");
    assert_eq!(env.run_git("rev-parse HEAD"), other_tip);
    assert_eq!(env.run_git("status --short"), "");

    env.run_successfully("workspace merge --undo --yes");
    assert_eq!(env.run_git("ls-tree --name-only main"), "README\na\nb");
}

#[test]
fn merge_with_hook_and_staged_file_in_target_keeps_it_staged() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    write_script(env.repo.join(".git/hooks/pre-merge-commit"), "touch ~/hook-ran");
    env.run_successfully("trust allow --yes");
    env.run_shell(&env.repo, "echo x > staged; git add staged");
    env.run_successfully("workspace merge a --yes");
    assert!(env.home.join("hook-ran").exists() && env.repo.join("new").exists());
    assert_eq!(env.run_git("status --short"), "A  staged");
}

#[test]
fn merge_with_target_being_rebased_in_another_worktree_is_refused() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    env.run_git("switch -q -c elsewhere");
    let script =
        "git worktree add -q ../other main; cd ../other; git rebase -q --root --exec false 2>/dev/null || true";
    env.run_shell(&env.repo, script);
    env.run_failing("workspace merge a --yes", 3, "GIT_OPERATION_IN_PROGRESS");
}

#[test]
fn merge_with_obstructing_files_is_refused() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env\ncache\nbuild\n");
    let workspace_path = env.create_workspace("a", "");
    for file in [".env", "cache/entry", "build", "README"] {
        env.commit_file(&workspace_path, file, "from the branch");
    }
    let user_files = [".env", "README", "build/output", "cache"];
    for file in user_files {
        write_file(env.repo.join(file), "original");
    }
    env.run_failing("workspace merge a --yes", 3, "MERGE_WOULD_OVERWRITE_FILES")
        .assert_stderr_contains(&user_files.join(", "));
    for file in user_files {
        assert_eq!(read_file(env.repo.join(file)), "original");
    }
}

#[test]
fn merge_with_assume_unchanged_edit_preserves_it() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "local.conf", "committed");
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&workspace_path, "new", "x");
    env.run_shell(&env.repo, "git update-index --assume-unchanged local.conf; printf mine > local.conf");
    // The invalid date makes `git merge` fail after it has started.
    let mut failing_merge = env.build_inspan_command("--json workspace merge a --yes");
    env.spawn_command(failing_merge.env("GIT_AUTHOR_DATE", "never"))
        .wait_for_exit()
        .assert_exit_code(1)
        .assert_error_code("PROCESS_FAILED");
    assert_eq!(read_file(env.repo.join("local.conf")), "mine");

    env.commit_file(&workspace_path, "local.conf", "theirs");
    env.run_failing("workspace merge a --yes", 3, "MERGE_WOULD_OVERWRITE_FILES").assert_stderr_contains(": local.conf");
    assert_eq!(read_file(env.repo.join("local.conf")), "mine");
}

#[test]
fn merge_with_only_uncommitted_changes_is_refused() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a", "").join("draft"), "x");
    env.run_failing("workspace merge a --yes", 3, "MERGE_SOURCE_UNCOMMITTED")
        .assert_stderr_contains("inspan workspace commit a");
}

#[test]
fn merge_with_commits_and_uncommitted_changes_warns() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    write_file(workspace_path.join("draft"), "x");
    env.commit_file(&workspace_path, "done", "x");
    env.run_successfully("workspace merge a --yes")
        .assert_stderr_contains("1 uncommitted file that will not be merged");
}

#[test]
fn merge_with_changed_repository_config_warns() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), ".inspan/config.toml", "[scripts]\n");
    env.run_successfully("workspace merge a --yes").assert_stderr_contains("changes .inspan/config.toml");
}

#[test]
fn merge_with_rebase_in_progress_in_workspace_is_refused() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&workspace_path, "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    env.run_shell(&workspace_path, "git rebase main || true");
    for arguments in ["merge a --yes", "remove a --yes --force", "commit a -m x"] {
        env.run_failing(&format!("workspace {arguments}"), 3, "GIT_OPERATION_IN_PROGRESS")
            .assert_stderr_contains("`git rebase`");
    }
}

#[test]
fn merge_with_merge_in_progress_in_target_is_refused() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    env.run_shell(&env.repo, "git merge a || true; echo resolved > README");
    env.run_failing("workspace merge a --yes", 3, "GIT_OPERATION_IN_PROGRESS").assert_stderr_contains("`git merge`");
    assert_eq!(read_file(env.repo.join("README")), "resolved\n");
}

#[test]
fn merge_with_concurrent_commands_merges_all() {
    let env = TestEnvironment::new();
    let names = ["w0", "w1", "w2", "w3", "w4"];
    for name in names {
        env.commit_file(&env.create_workspace(name, ""), name, "x");
    }
    for merge in names.map(|name| env.spawn_inspan(&format!("workspace merge {name} --yes"))) {
        merge.wait_for_exit().assert_exit_code(0);
    }
    assert_eq!(env.run_git("ls-files").lines().count(), 6);
}

#[test]
fn merge_on_terminal_offers_teardown() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    let terminal = TestTerminal::open_with_size(&env, 100, 24);
    terminal.enter_line("inspan workspace merge a");
    terminal.wait_for_text("[y/N]");
    terminal.enter_line("y");
    terminal.wait_for_text("[keep/shelve/remove]");
    terminal.enter_line("s");
    terminal.wait_for_text("Shelved workspace `a`");
}

#[test]
fn merge_and_remove_with_project_options_repeat_them_in_hints() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a", "").join("new"), "x");
    env.run_inspan_in(&env.home, "--json -C shop workspace merge a --yes")
        .assert_exit_code(3)
        .assert_error_code("MERGE_SOURCE_UNCOMMITTED")
        .assert_stderr_contains("`inspan -C shop workspace commit a");
    env.run_failing("--project shop workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
        .assert_stderr_contains("`inspan --project shop workspace shelve a`");
}

#[test]
fn merge_with_branch_as_own_target_is_refused() {
    let env = TestEnvironment::new();
    create_workspace_on_own_target(&env);
    env.run_failing("workspace merge release --yes", 3, "MERGE_SOURCE_IS_TARGET").assert_stderr_contains("push");
}

#[test]
fn remove_with_branch_as_own_target_counts_commits_as_unmerged_until_pushed() {
    let env = TestEnvironment::new();
    create_workspace_on_own_target(&env);
    assert_eq!(env.get_list_row("workspace list", "release")["ahead"], 1);
    env.run_successfully("workspace diff release").assert_stdout_contains("+++ b/fix");
    assert_eq!(list_field_values(&env, "workspace clean --dry-run", "remove"), ["false"]);
    env.run_successfully("workspace shelve release --yes");
    env.run_failing("workspace remove release --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
        .assert_stderr_contains("1 commit");
    env.run_git("push -q origin release");
    env.run_successfully("workspace remove release --yes");
}
