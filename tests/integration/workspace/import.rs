//! `workspace import`.

use crate::support::*;

#[test]
fn import_with_detached_worktree_skips_it() {
    let env = TestEnvironment::new();
    env.run_shell(&env.repo, "git worktree add -q inner; git worktree add -q --detach ../detached");
    env.run_successfully("workspace import").assert_stderr_contains("/detached is on no branch (a detached HEAD)");
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main", "inner"]);
}

#[test]
fn remove_of_imported_worktrees_keeps_their_branches_and_the_checkout_clean() {
    let env = TestEnvironment::new();
    let other_file_system = tempfile::tempdir_in("/dev/shm").unwrap();
    let external_path = other_file_system.path().join("external");
    env.run_shell(&env.repo, &format!("git worktree add -q inner; git worktree add -q {}", external_path.display()));
    env.run_successfully("workspace import");
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main", "external", "inner"]);
    write_file(external_path.join("work"), "x");
    env.run_successfully("workspace remove inner external --yes --force");
    assert_eq!(env.run_git("status --short --ignored"), "");
    assert_eq!(env.list_branches(), ["external", "inner", "main"]);
    env.run_successfully("workspace undo external");
    assert_eq!(env.run_git_in(&external_path, ["status", "-s"]), "?? work");
}
