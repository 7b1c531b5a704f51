//! The wording of the workspace errors. Other tests assert error codes.

use insta::assert_snapshot;

use crate::support::*;

/// Runs `line`, and returns its output with the random ids in trash paths and rescue refs replaced.
fn run_with_redacted_ids(env: &TestEnvironment, line: &str) -> String {
    let id_pattern = regex::Regex::new(r"\bt[0-9a-f]{15}\b").unwrap();
    id_pattern.replace_all(&env.run_inspan(line).to_string(), "<id>").into_owned()
}

#[test]
fn selection_errors_match_snapshots() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    assert_snapshot!(env.run_inspan("workspace remove main --yes"), @"
    error: `main` is the primary checkout, to which this command does not apply
    hint: choose another workspace from `inspan workspace list`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("workspace remove unknown --yes"), @"
    error: no workspace is named `unknown`; there are: main, a
    hint: see them with `inspan workspace list`
    [exit 1]
    ");
    env.run_successfully("workspace shelve a --yes");
    assert_snapshot!(env.run_inspan("workspace path a"), @"
    error: workspace `a` is shelved
    hint: restore it with `inspan workspace restore a`
    [exit 3]
    ");
    env.run_successfully("workspace restore a");
    std::fs::remove_dir_all(directory).unwrap();
    assert_snapshot!(env.run_inspan("workspace path a"), @"
    error: the directory of workspace `a` is missing: ~/.local/share/inspan/workspaces/shop/a
    hint: check it out again with `inspan workspace restore a`, or remove it with `inspan workspace remove a`
    [exit 1]
    ");
}

#[test]
fn name_conflict_errors_match_snapshots() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    assert_snapshot!(env.run_inspan("workspace rename a main"), @"
    error: workspace `main` already exists
    hint: see the names in use with `inspan workspace list`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("workspace new b --branch main"), @"
    error: branch `main` is already checked out at ~/shop
    hint: start a new branch from it with `inspan workspace new b --base main`
    [exit 1]
    ");
    write_file(directory.with_file_name("b").join("file"), "");
    assert_snapshot!(env.run_inspan("workspace new b"), @"
    error: ~/.local/share/inspan/workspaces/shop/b already exists, and is not a workspace
    hint: import a worktree with `inspan workspace import`, or move it with `mv ~/.local/share/inspan/workspaces/shop/b ~/.local/share/inspan/workspaces/shop/b.old`
    [exit 3]
    ");
}

#[test]
fn commit_errors_match_snapshots() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(
        &directory,
        "echo 1 > README; git stash -q; echo 2 > README; git commit -qam 2; git stash pop || true",
    );
    assert_snapshot!(env.run_inspan("workspace commit a -m x"), @"
    error: workspace `a` has unresolved conflicts: README
    hint: resolve them, then mark each with `git -C ~/.local/share/inspan/workspaces/shop/a add FILE`
    [exit 3]
    ");
    env.run_shell(&directory, "git reset -q --hard; git switch -q --detach");
    assert_snapshot!(env.run_inspan("workspace commit a -m x"), @"
    error: workspace `a` is on no branch (a detached HEAD)
    hint: create one with `git -C ~/.local/share/inspan/workspaces/shop/a switch -c BRANCH`
    [exit 3]
    ");
}

#[test]
fn teardown_errors_match_snapshots() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "work", "x");
    assert_snapshot!(env.run_inspan("workspace remove a --yes"), @"
    error: workspace `a` has work that is not on `main`: 1 commit
    hint: merge it with `inspan workspace merge a`, shelve it with `inspan workspace shelve a`, or move it to the trash with `inspan workspace remove a --force`
    [exit 3]
    ");
    env.run_shell(&directory, "git worktree add -q --detach inner");
    assert_snapshot!(env.run_inspan("workspace shelve a --yes"), @"
    error: workspace `a` contains another worktree, which shelving would break
    hint: move that worktree with `git worktree move`
    [exit 3]
    ");
    env.run_shell(&directory, "git worktree lock .");
    assert_snapshot!(env.run_inspan("workspace remove a --yes --force"), @"
    error: the worktree of `a` is locked
    hint: unlock it with `git worktree unlock ~/.local/share/inspan/workspaces/shop/a`
    [exit 3]
    ");
}

#[test]
fn trash_errors_match_snapshots() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a", "").join("work"), "x");
    env.run_successfully("workspace remove a --yes --force");
    assert_snapshot!(env.run_inspan("workspace trash --empty --yes"), @"
    Deleted the files of 0 workspaces (0 B); commits are kept
    error: these entries have work that exists nowhere else, and were kept: `a` (uncommitted work)
    hint: restore one with `inspan workspace undo NAME`, or add `--force`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("workspace undo unknown"), @"
    error: no removed workspace is named `unknown`; there are: a
    [exit 1]
    ");
    env.run_git("switch -q -c a");
    assert_snapshot!(run_with_redacted_ids(&env, "workspace undo a"), @"
    error: branch `a` is now checked out at ~/shop
    hint: switch that checkout to another branch and try again; or, to recover manually: its files are in ~/.local/share/inspan/workspaces/shop/.trash/a-<id>, and `refs/inspan/rescue/<id>` has its commits
    [exit 3]
    ");
    env.run_git("switch -q main");
    env.create_workspace("a", "");
    assert_snapshot!(run_with_redacted_ids(&env, "workspace undo a"), @"
    error: another workspace is named `a`, at ~/.local/share/inspan/workspaces/shop/a
    hint: its files are in ~/.local/share/inspan/workspaces/shop/.trash/a-<id>, and `refs/inspan/rescue/<id>` has its commits
    [exit 3]
    ");
}

#[test]
fn project_command_errors_match_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("project add .."), @"
    error: .. is not in a git repository
    hint: create one with `git init`
    [exit 1]
    ");
    env.create_workspace("a", "");
    env.run_successfully("workspace shelve a --yes");
    assert_snapshot!(env.run_inspan("project remove shop --yes"), @"
    error: workspace `a` is shelved, and could not be restored afterwards
    hint: run `inspan --project shop workspace restore a` or `inspan --project shop workspace remove a` first
    [exit 3]
    ");
}

#[test]
fn env_set_with_truncated_database_matches_snapshot() {
    let env = TestEnvironment::new();
    env.run_successfully("env set EARLY=x");
    write_file(env.get_state_directory().join("state.db"), "");
    assert_snapshot!(env.run_inspan("env set LATE=x"), @"
    error: ~/.local/state/inspan/state.db is damaged (it is empty), and was left as it is
    hint: restore it from a backup, or start with an empty database after `mkdir ~/.local/state/inspan/state.db.old && mv ~/.local/state/inspan/state.db ~/.local/state/inspan/state.db-* ~/.local/state/inspan/state.db.old`
    [exit 1]
    ");
}
