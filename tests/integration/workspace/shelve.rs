//! `workspace shelve` and `workspace restore`.

use std::path::PathBuf;

use crate::support::*;

const DESCRIBE_CHECKOUT_SCRIPT: &str =
    "git rev-parse HEAD; git ls-files -v --stage; git status -sb -unormal --ignored; cat README .env";
const MODIFY_CHECKOUT_SCRIPT: &str = "echo s > .env; echo 1 > README; git add README; echo 2 > README; echo x > new";
/// Deletes every worktree entry and object that git considers unreachable.
pub(super) const PRUNE_SCRIPT: &str = "git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now";

/// Creates workspace `a`, whose file `late` is checked out through the filter of [`set_smudge_command`].
fn create_workspace_with_filtered_file(env: &TestEnvironment) -> PathBuf {
    env.commit_file(&env.repo, "late", "x");
    env.commit_file(&env.repo, ".gitattributes", "late filter=flaky\n");
    env.create_workspace("a", "")
}

fn set_smudge_command(env: &TestEnvironment, command: &str) {
    let config = format!("[filter \"flaky\"]\nrequired = true\nclean = cat\nsmudge = \"{command}\"\n");
    write_file(env.home.join(".config/git/config"), config);
}

#[test]
fn restore_after_shelve_recovers_files_index_and_ports() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env\n");
    let directory = env.create_idle_agent("a", "hooked", "");
    env.run_successfully("script set setup 'echo again > ~/setup'");
    env.run_shell(&directory, MODIFY_CHECKOUT_SCRIPT);
    let expected_description = env.run_shell(&directory, DESCRIBE_CHECKOUT_SCRIPT);
    let expected_port = env.run_json("ports show a")["start"].clone();

    env.run_failing("workspace shelve a", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("--yes");
    env.run_successfully("workspace shelve a --yes");
    assert!(!directory.exists());
    let row = env.get_list_row("workspace list", "a");
    assert_eq!(row["state"], "shelved");
    assert_eq!(row["dirty"], true);
    assert_eq!(env.get_agent_row("a")["state"], "exited");

    env.run_shell(&env.repo, PRUNE_SCRIPT);
    env.run_successfully("workspace trash --empty --force --yes");
    env.run_successfully("workspace restore a --wait-setup");
    assert_eq!(env.run_shell(&directory, DESCRIBE_CHECKOUT_SCRIPT), expected_description);
    assert_eq!(read_file(env.home.join("setup")), "again\n");
    assert_eq!(env.run_json("ports show a")["start"], expected_port);
}

#[test]
fn commands_on_shelved_workspace_suggest_restore() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a", "").join("new"), "x");
    env.run_successfully("workspace shelve a --yes");
    for (line, error_code) in [
        ("workspace new a", "WORKSPACE_SHELVED"),
        ("workspace path a", "WORKSPACE_SHELVED"),
        ("agent start a --agent plain", "WORKSPACE_SHELVED"),
        ("workspace undo a", "WORKSPACE_SHELVED"),
        ("workspace remove a --yes", "WORKSPACE_HAS_UNSAVED_WORK"),
    ] {
        env.run_failing(line, 3, error_code).assert_stderr_contains("inspan workspace restore a");
    }
}

#[test]
fn undo_after_removing_shelved_workspace_recovers_files_and_index() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env\n");
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, MODIFY_CHECKOUT_SCRIPT);
    let expected_description = env.run_shell(&directory, DESCRIBE_CHECKOUT_SCRIPT);
    // The workspace has been on the shelf before, so its rescue ref already exists.
    env.run_successfully("workspace shelve a --yes");
    env.run_successfully("workspace restore a");

    env.run_successfully("workspace shelve a --yes");
    env.run_successfully("workspace remove a --yes --force");
    assert_eq!(env.list_branches(), ["main"]);
    env.run_shell(&env.repo, PRUNE_SCRIPT);
    env.run_successfully("workspace undo a");
    assert_eq!(env.run_shell(&directory, DESCRIBE_CHECKOUT_SCRIPT), expected_description);
}

#[test]
fn restore_after_branch_moved_never_reverts_the_new_commits() {
    let env = TestEnvironment::new();
    for (name, edited_file) in [("disjoint", "new"), ("conflicting", "README")] {
        write_file(env.create_workspace(name, "").join(edited_file), "mine\n");
        env.run_successfully(&format!("workspace shelve {name} --yes"));
        env.run_shell(&env.repo, &format!("git switch -q {name}; echo theirs > README; git commit -qam moved"));
        env.run_failing(&format!("workspace restore {name}"), 3, "WORKSPACE_RESTORE_BRANCH_IN_USE");
        env.run_git("switch -q main");
    }
    env.run_successfully("workspace restore disjoint conflicting")
        .assert_stderr_contains("`conflicting` is on a detached HEAD")
        .assert_stderr_contains("Restored 2 workspaces");
    let describe_workspace = |name: &str| {
        env.run_successfully(&format!("workspace exec {name} -- sh -c 'git status -sb; cat README'")).stdout
    };
    assert_eq!(describe_workspace("disjoint"), "## disjoint\n?? new\ntheirs\n");
    assert_eq!(describe_workspace("conflicting"), "## HEAD (no branch)\n M README\nmine\n");
}

#[test]
fn shelve_with_large_ignored_entries_deletes_reproducible_ones_on_request() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env\nbuild/\nnode_modules/\nvendor/\n");
    let directory = env.create_workspace("a", "");
    env.run_shell(
        &directory,
        "echo s > .env; mkdir build node_modules; git init -q vendor/lib
        head -c 11000000 /dev/urandom | tee build/x node_modules/x vendor/x > new",
    );
    env.run_successfully("workspace shelve a --yes").assert_stderr_contains("build/ (10.");
    env.run_successfully("workspace restore a");
    assert!(directory.join("node_modules/x").exists());
    env.run_successfully("workspace shelve a --yes --drop-large");
    env.run_successfully("workspace restore a");
    assert!(!directory.join("node_modules").exists());
    for kept_path in ["build/x", "vendor/x", "new", ".env"] {
        assert!(directory.join(kept_path).exists(), "{kept_path} was deleted");
    }
}

#[test]
fn restore_with_existing_directory_leaves_it_unchanged() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    write_file(directory.join("README"), "edit");
    env.run_successfully("script set setup 'echo overwritten > README'");
    env.run_tmux("kill-server");
    env.run_successfully("workspace restore a").assert_stderr_contains("left as it is");
    env.run_shell(&env.get_state_directory(), "rm state.db*");
    env.run_failing("workspace new a", 3, "WORKSPACE_DIRECTORY_EXISTS")
        .assert_stderr_contains("inspan workspace import");
    env.run_successfully("workspace restore a").assert_stderr_contains("left as it is");
    assert_eq!(read_file(directory.join("README")), "edit");
}

#[test]
fn restore_with_deleted_directory_recovers_staged_changes() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    write_file(directory.join("README"), "edit");
    env.run_shell(&directory, "git add README; rm -r \"$PWD\"");
    env.run_successfully("workspace restore a --no-setup");
    assert_eq!(read_file(directory.join("README")), "edit");
}

#[test]
fn commands_on_deleted_directory_suggest_restore() {
    let env = TestEnvironment::new();
    env.add_origin();
    let directory = env.create_workspace("a", "--base origin/main");
    env.commit_file(&directory, "file", "x");
    std::fs::remove_dir_all(directory).unwrap();
    env.run_successfully("workspace list").assert_stderr_contains("inspan workspace restore a");
    env.run_failing("workspace path a", 1, "WORKSPACE_DIRECTORY_MISSING");
    env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
        .assert_stderr_contains("inspan workspace restore a");
    env.run_successfully("workspace restore a");
}

#[test]
fn restore_with_deleted_shelf_warns_and_checks_out_the_branch() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    std::fs::remove_dir_all(&list_field_values(&env, "workspace shelve a --yes", "shelf")[0]).unwrap();
    env.run_successfully("workspace restore a").assert_stderr_contains("only what was committed or staged");
    assert_eq!(env.run_git_in(&directory, ["status", "-sb"]), "## a");
}

#[test]
fn restore_with_failing_checkout_leaves_the_directory_missing() {
    let env = TestEnvironment::new();
    std::fs::remove_dir_all(create_workspace_with_filtered_file(&env)).unwrap();
    set_smudge_command(&env, "false");
    env.run_failing("workspace restore a", 1, "PROCESS_FAILED").assert_stderr_contains("smudge filter flaky failed");
    assert_eq!(env.get_list_row("workspace list", "a")["state"], "missing");
}

#[test]
fn restore_killed_during_checkout_is_completed_without_overwriting_edits() {
    let env = TestEnvironment::new();
    let directory = create_workspace_with_filtered_file(&env);
    std::fs::remove_dir_all(&directory).unwrap();
    set_smudge_command(&env, "kill -KILL $(cat ~/inspan-pid); false");
    env.run_shell(&env.repo, "sh -c 'echo $$ > ~/inspan-pid; exec inspan workspace restore a' || true");
    wait_until("git to exit", || !env.repo.join(".git/worktrees/a/index.lock").exists());
    write_file(directory.join("README"), "edit");
    set_smudge_command(&env, "cat");
    env.run_successfully("workspace list");
    assert_eq!(env.run_git_in(&directory, ["status", "-s"]), " M README");
}

#[test]
fn undo_with_failing_checkout_is_completed_by_the_next_command() {
    let env = TestEnvironment::new();
    let directory = create_workspace_with_filtered_file(&env);
    set_smudge_command(&env, "cat");
    env.run_successfully("workspace remove a --yes");
    env.run_successfully("workspace trash --empty --yes");
    assert_eq!(env.run_shell(&env.repo, "ls -A .git/inspan/trash"), "");
    set_smudge_command(&env, "false");
    env.run_failing("workspace undo a", 1, "PROCESS_FAILED");
    set_smudge_command(&env, "cat");
    env.run_successfully("workspace list");
    assert_eq!(env.run_shell(&directory, "git status -sb; cat late"), "## a\nx");
}

#[test]
fn restore_of_removed_workspace_suggests_undo() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("workspace remove a --yes");
    env.run_failing("workspace restore a", 1, "WORKSPACE_REMOVED").assert_stderr_contains("inspan workspace undo a");
}

#[test]
fn restore_and_undo_with_switched_branch_checked_out_elsewhere_are_refused() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_git_in(&directory, ["switch", "-q", "-c", "feat"]);
    for (teardown_verb, restore_verb) in [("shelve", "restore"), ("remove", "undo")] {
        env.run_successfully(&format!("workspace {teardown_verb} a --yes"));
        env.run_successfully("workspace trash --empty --yes");
        env.run_git("switch -q feat");
        env.run_failing(&format!("workspace {restore_verb} a"), 3, "WORKSPACE_RESTORE_BRANCH_IN_USE")
            .assert_stderr_contains("`feat`");
        env.run_git("switch -q main");
        env.run_successfully(&format!("workspace {restore_verb} a"));
        assert_eq!(env.run_git_in(&directory, ["status", "-sb"]), "## feat");
    }
}
