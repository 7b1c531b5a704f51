//! `workspace diff`, `files`, `commit` and `exec`.

use std::path::PathBuf;

use insta::assert_snapshot;

use crate::support::*;

/// Creates workspace `a` with the committed file `src/Auth.rs` and the untracked file `new`.
fn create_workspace_with_changes(env: &TestEnvironment) -> PathBuf {
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "src/Auth.rs", "x\n");
    write_file(directory.join("new"), "x");
    directory
}

#[test]
fn list_and_diff_during_commits_never_make_a_commit_fail() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("busy", "");
    let script = "for n in $(seq 200); do echo $n > README; touch README; git commit -qam $n; done";
    let mut committer = env.spawn_command(env.build_command("sh").args(["-ec", script]).current_dir(&directory));
    while !committer.has_exited() {
        env.run_successfully("workspace list");
        env.run_successfully("workspace diff busy");
    }
    committer.wait_for_exit().assert_exit_code(0);
    assert_eq!(env.get_list_row("workspace list", "busy")["ahead"], 200);
}

#[test]
fn diff_with_each_scope_reports_its_changes_without_writing_the_index() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "touched", "same\n");
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "committed", "1\n");
    env.commit_file(&env.repo, "on-main", "not the workspace's\n");
    env.run_shell(
        &directory,
        "echo edited > README; mkdir new; echo 1 > 'new/a *b'; touch -d 2001-01-01 touched; git init -q nested",
    );
    let read_index = || std::fs::read(env.repo.join(".git/worktrees/a/index")).unwrap();
    let original_index = read_index();
    let list_paths =
        |options: &str| collect_field_values(&env.run_json(&format!("workspace diff a {options}"))["files"], "path");
    assert_eq!(list_paths(""), ["README", "committed", "new/a *b"]);
    assert_eq!(list_paths("--uncommitted"), ["README", "new/a *b"]);
    assert_eq!(list_paths("--committed"), ["committed"]);
    assert_snapshot!(env.run_inspan_in(&directory, "workspace diff -- README"), @r"
    diff --git a/README b/README
    index ce01362..7663aa7 100644
    --- a/README
    +++ b/README
    @@ -1 +1 @@
    -hello
    +edited
    ");
    assert_eq!(read_index(), original_index);
}

#[test]
fn files_with_each_selection_lists_the_matching_paths() {
    let env = TestEnvironment::new();
    create_workspace_with_changes(&env);
    assert_eq!(list_field_values(&env, "workspace files a", "path"), ["new", "src/Auth.rs"]);
    assert_eq!(list_field_values(&env, "workspace files a --uncommitted", "path"), ["new"]);
    assert_eq!(env.run_successfully("workspace files a --tree --filter read").stdout, "README\n");
}

#[test]
fn commit_with_changes_commits_all_with_the_literal_message() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "rm README; echo 1 > new");
    assert_snapshot!(env.run_inspan("workspace commit a -m '# $(fix) it' -m '- why'"), @"Committed 2 files on `a` as <commit>");
    assert_eq!(env.run_git("log -1 --format=%B a"), "# $(fix) it\n\n- why");
    assert_eq!(env.run_git("ls-tree --name-only a"), "new");
    env.run_successfully("workspace commit a -m again").assert_stderr_contains("Nothing to commit");
}

#[test]
fn commit_with_blank_message_is_a_usage_error() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_failing("workspace commit a -m ' '", 2, "INVALID_ARGUMENT");
}

#[test]
fn commit_with_unresolved_conflicts_is_refused() {
    let env = TestEnvironment::new();
    env.run_shell(
        &env.create_workspace("a", ""),
        "echo 1 > README; git stash -q; echo 2 > README; git commit -qam 2; git stash pop || true",
    );
    env.run_failing("workspace commit a -m x", 3, "WORKSPACE_HAS_UNRESOLVED_CONFLICTS")
        .assert_stderr_contains("README");
}

#[test]
fn commit_on_detached_head_is_refused() {
    let env = TestEnvironment::new();
    env.run_shell(&env.create_workspace("a", ""), "git switch -q --detach; echo 3 > README");
    env.run_failing("workspace commit a -m x", 3, "WORKSPACE_HEAD_DETACHED");
}

#[test]
fn exec_in_one_workspace_forwards_the_output_and_exit_status() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_inspan("workspace exec a -- sh -c 'echo $INSPAN_WORKSPACE_NAME; exit 7'")
        .assert_exit_code(7)
        .assert_stdout_contains("a\n");
}

#[test]
fn exec_with_pipeline_as_program_suggests_a_shell() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_inspan("workspace exec a -- 'ls | wc -l'").assert_exit_code(1).assert_stderr_contains("sh -c");
}

#[test]
fn exec_in_all_workspaces_runs_concurrently() {
    let env = TestEnvironment::new();
    create_workspace_with_changes(&env);
    env.create_workspace("b", "");
    // Each command waits for the other, so they finish only if they run concurrently.
    let script = "touch ~/$INSPAN_WORKSPACE_NAME; until test -e ~/a -a -e ~/b; do sleep 0.05; done; cat new";
    env.run_inspan(&format!("workspace exec --all -- sh -c '{script}'"))
        .assert_exit_code(1)
        .assert_stdout_contains("a: exit 0 ──\nx")
        .assert_stderr_contains("1 of 2: b");
}
