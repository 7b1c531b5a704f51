//! Workspaces in relation to their project and to the state database.

use crate::support::*;

fn add_second_project(env: &TestEnvironment) {
    env.init_repo(&env.home.join("blog"));
    env.run_successfully("project add ../blog");
}

#[test]
fn project_add_outside_repository_fails() {
    let env = TestEnvironment::new();
    env.run_failing("project add ..", 1, "NOT_IN_REPOSITORY");
}

#[test]
fn list_with_all_includes_every_project() {
    let env = TestEnvironment::new();
    add_second_project(&env);
    env.create_workspace("a", "");
    assert_eq!(list_field_values(&env, "workspace list --all", "project"), ["blog", "shop", "shop"]);
}

#[test]
fn project_remove_after_restoring_shelved_workspace_keeps_its_files() {
    let env = TestEnvironment::new();
    add_second_project(&env);
    let directory = env.create_workspace("a", "");
    env.run_successfully("workspace shelve a --yes");
    env.run_failing("project remove shop --yes", 3, "PROJECT_HAS_SHELVED_WORKSPACE");
    env.run_successfully("workspace restore a");
    env.run_successfully("project remove shop --yes");
    assert_eq!(list_field_values(&env, "project list", "name"), ["blog"]);
    assert!(directory.join("README").exists());
    assert_eq!(list_field_values(&env, "ports list", "orphan"), ["true"]);
}

#[test]
fn env_set_with_concurrent_killed_writers_loses_no_acknowledged_write() {
    let env = TestEnvironment::new();
    env.run_successfully("workspace list");
    let mut writers: Vec<RunningCommand> =
        (0..30).map(|index| env.spawn_inspan(&format!("env set V{index}=x"))).collect();
    for writer in writers.iter_mut().step_by(3) {
        writer.child.kill().unwrap();
    }
    let exit_codes: Vec<i32> = writers.into_iter().map(|writer| writer.wait_for_exit().exit_code).collect();
    let stored_names = list_field_values(&env, "env list", "name");
    for (index, exit_code) in exit_codes.into_iter().enumerate() {
        if exit_code == 0 {
            assert!(stored_names.contains(&format!("V{index}")), "the write of writer {index} was lost");
        } else {
            assert_eq!(index % 3, 0, "writer {index} failed without being killed");
        }
    }
}

#[test]
fn env_set_with_truncated_database_fails_without_changing_it() {
    let env = TestEnvironment::new();
    env.run_successfully("env set EARLY=x");
    let database_path = env.get_state_directory().join("state.db");
    write_file(&database_path, "");
    env.run_failing("env set LATE=x", 1, "DATABASE_CORRUPT");
    assert_eq!(read_file(&database_path), "");
}

#[test]
fn project_remove_with_workspaces_deletes_their_lock_files() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("project remove shop --yes");
    assert!(!env.run_shell(&env.get_state_directory(), "ls locks").contains("workspace-"));
}
