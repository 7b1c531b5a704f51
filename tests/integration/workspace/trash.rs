//! `workspace trash` and `workspace undo`.

use super::shelve::PRUNE_SCRIPT;
use crate::support::*;

#[test]
fn cleanup_commands_with_zero_limits_keep_work_that_exists_nowhere_else() {
    let env = TestEnvironment::new();
    env.append_config("[trash]\nmax-days = 0\nmax-mib = 0");
    env.commit_file(&env.repo, ".gitignore", "vendor\n");
    let [dirty, detached, nested, _] =
        ["dirty", "detached", "nested", "newest"].map(|name| env.create_workspace(name, ""));
    write_file(dirty.join("README"), "edit");
    env.run_git_in(&detached, ["switch", "-q", "--detach"]);
    let detached_commit = env.commit_file(&detached, "work", "x");
    env.init_repo(&nested.join("vendor"));
    env.run_successfully("workspace clean --yes")
        .assert_stdout_contains("1 changed file")
        .assert_stdout_contains("1 commit")
        .assert_stdout_contains("no commits yet");
    env.run_failing("workspace remove dirty detached --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");

    env.run_successfully("workspace remove dirty detached nested newest --yes --force")
        .assert_stderr_contains("Removed 4 workspaces");
    assert_eq!(list_field_values(&env, "workspace trash", "name"), ["newest", "nested", "dirty"]);
    env.run_failing("workspace trash --empty --yes", 3, "TRASH_ENTRY_PROTECTED")
        .assert_stderr_contains("`nested` (a nested repository), `dirty` (uncommitted work)");
    env.run_successfully("ports release --yes");
    env.run_shell(&env.repo, PRUNE_SCRIPT);

    for name in ["dirty", "detached", "nested"] {
        env.run_successfully(&format!("workspace undo {name}"));
    }
    assert_eq!(read_file(dirty.join("README")), "edit");
    assert_eq!(read_file(detached.join("work")), "x");
    assert_eq!(read_file(nested.join("vendor/README")), "hello\n");
    assert_eq!(env.run_shell(&detached, "git rev-parse HEAD; git status -s"), detached_commit);
}

#[test]
fn trash_in_foreground_keeps_the_priority_of_the_callers_session() {
    let env = TestEnvironment::new();
    let script = "cat /proc/self/autogroup > ~/before; inspan workspace trash; cat /proc/self/autogroup > ~/after";
    env.run_shell(&env.repo, &format!("setsid -w sh -c '{script}; true'"));
    assert_eq!(read_file(env.home.join("after")), read_file(env.home.join("before")));
}

#[test]
fn undo_with_newer_workspace_of_same_name_is_refused() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a", "").join("old"), "x");
    env.run_successfully("workspace remove a --yes --force");
    let directory = env.create_workspace("a", "");
    env.run_failing("workspace undo a", 3, "WORKSPACE_RESTORE_PATH_IN_USE").assert_stderr_contains("`a`");
    assert!(!directory.join("old").exists());
}

#[test]
fn undo_with_unknown_name_fails() {
    let env = TestEnvironment::new();
    env.run_failing("workspace undo b", 1, "REMOVED_WORKSPACE_NOT_FOUND").assert_stderr_contains("`b`");
}
