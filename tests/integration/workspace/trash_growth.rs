//! The records, refs and files that remain of removed workspaces.

use std::ops::Range;

use super::shelve::PRUNE_SCRIPT;
use crate::support::*;

/// Creates, fills and removes the workspaces `w<index>`, merges every second one, and empties the trash.
fn cycle_workspaces(env: &TestEnvironment, indexes: Range<usize>) {
    for index in indexes {
        let name = format!("w{index}");
        let directory = env.create_workspace(&name, "");
        // The squash of a single commit can have the same id, and then needs no ref.
        for content in ["first", "second"] {
            env.commit_file(&directory, &name, content);
        }
        if index % 2 == 1 {
            env.run_successfully(&format!("workspace merge {name} --squash --yes"));
        }
        env.run_successfully(&format!("workspace remove {name} --yes --force"));
    }
    env.run_successfully("workspace trash --empty --yes");
}

/// Returns the counts of workspace rows, merge rows, inspan's refs and workspace lock files.
fn count_leftovers(env: &TestEnvironment) -> [usize; 4] {
    let count_rows = |table: &str| {
        env.open_state_db().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0)).unwrap()
    };
    let locks = env.run_shell(&env.get_state_directory(), "ls locks");
    [
        count_rows("workspaces") as usize,
        count_rows("merges") as usize,
        env.run_git("for-each-ref refs/inspan").lines().count(),
        locks.lines().filter(|name| name.starts_with("workspace-")).count(),
    ]
}

#[test]
fn trash_empty_after_more_names_leaves_no_more_rows_refs_or_locks() {
    let env = TestEnvironment::new();
    cycle_workspaces(&env, 0..8);
    let initial_counts = count_leftovers(&env);
    cycle_workspaces(&env, 8..14);
    wait_until("the eviction workers to end", || {
        count_leftovers(&env).iter().zip(initial_counts).all(|(&count, initial_count)| count <= initial_count)
    });
}

#[test]
fn undo_of_archived_workspace_restores_its_commits() {
    let env = TestEnvironment::new();
    cycle_workspaces(&env, 0..7);
    assert_eq!(env.run_git("log --first-parent -2 --format=%s refs/inspan/archive"), "Workspace w1\nWorkspace w0");
    env.run_shell(&env.repo, PRUNE_SCRIPT);
    let directory = std::path::PathBuf::from(env.run_json("workspace undo w0")["path"].as_str().unwrap());
    assert_eq!(env.run_shell(&directory, "git status -sb; git log -1 --format=%s"), "## w0\nChange w0");
    env.run_successfully("workspace merge w0 --yes");
}
