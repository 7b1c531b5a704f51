//! Repositories that are moved, copied or replaced.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Gives the project a card, and the workspaces `live`, `shelved` and `removed`, each with a file `draft`.
fn populate_project(env: &TestEnvironment) -> PathBuf {
    let [live, ..] = ["live", "shelved", "removed"].map(|name| {
        let directory = env.create_workspace(name, "");
        write_file(directory.join("draft"), name);
        directory
    });
    env.run_successfully("workspace shelve shelved --yes");
    env.run_successfully("workspace remove removed --yes --force");
    env.run_successfully("board add Card");
    live
}

fn move_repository(env: &mut TestEnvironment, destination: impl AsRef<Path>) {
    env.run_shell(&env.home, &format!("mv shop {}", destination.as_ref().display()));
    env.repo = env.home.join(destination);
}

/// Gives the store and the repository the state that a release without markers left.
fn delete_marker(env: &TestEnvironment) {
    wait_until("the eviction worker to measure the trash", || {
        let sql =
            "SELECT count(*) FROM trash JOIN workspaces ON id = workspace WHERE phase = 'removed' AND bytes IS NULL";
        env.open_state_db().query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap() == 0
    });
    env.open_state_db().execute("UPDATE projects SET directory_identity = NULL", []).unwrap();
    env.run_shell(&env.repo, "rm -r .git/inspan/projects");
}

#[track_caller]
fn assert_project_intact(env: &TestEnvironment) {
    assert_eq!(list_field_values(env, "board list", "title"), ["Card"]);
    assert_eq!(env.get_list_row("workspace list", "main")["path"], env.repo.to_str().unwrap());
    env.run_successfully("workspace restore shelved");
    env.run_successfully("workspace undo removed");
    for name in ["live", "shelved", "removed"] {
        env.run_successfully(&format!("workspace commit {name} -m Draft"));
        assert_eq!(env.run_git(&format!("show {name}:draft")), name);
    }
    env.run_successfully("workspace merge live --yes");
    assert_eq!(read_file(env.repo.join("draft")), "live");
}

#[test]
fn commands_in_moved_repository_keep_the_project() {
    let mut env = TestEnvironment::new();
    commit_trusted_config(&env, "[scripts]\nrun = \"true\"");
    env.run_successfully("env set KEY=x");
    populate_project(&env);
    let expected_trust = list_field_values(&env, "trust list", "status");
    move_repository(&mut env, "store");
    assert_project_intact(&env);
    assert_eq!(list_field_values(&env, "env list", "name"), ["KEY"]);
    assert_eq!(list_field_values(&env, "trust list", "status"), expected_trust);
}

#[test]
fn commands_in_workspace_of_moved_repository_find_it() {
    let mut env = TestEnvironment::new();
    let live = populate_project(&env);
    env.run_shell(&env.home, "cp -a shop backup; mkdir -p code/team");
    move_repository(&mut env, "code/team/store");
    env.run_inspan_in(&live, "workspace diff .").assert_exit_code(0).assert_stdout_contains("+live");
    assert_project_intact(&env);
}

#[test]
fn commands_in_workspace_of_lost_repository_keep_the_board_and_name_the_cause() {
    let mut env = TestEnvironment::new();
    let live = populate_project(&env);
    env.run_shell(&env.home, "cp -a shop backup; mkdir .hidden");
    move_repository(&mut env, ".hidden/store");
    env.run_inspan_in(&live, "board list").assert_exit_code(0).assert_stdout_contains("Card");
    env.run_inspan_in(&live, "--json workspace list").assert_error_code("PROJECT_REPOSITORY_MISSING");
    assert_project_intact(&env);
}

#[test]
fn commands_after_move_to_another_file_system_keep_the_project() {
    let mut env = TestEnvironment::new();
    populate_project(&env);
    let destination = tempfile::tempdir_in("/dev/shm").unwrap();
    move_repository(&mut env, destination.path().canonicalize().unwrap().join("shop"));
    assert_project_intact(&env);
}

#[test]
fn commands_through_symlink_at_the_former_path_keep_the_project() {
    let mut env = TestEnvironment::new();
    let live = populate_project(&env);
    move_repository(&mut env, "store");
    env.run_shell(&env.home, "ln -s store shop");
    env.run_inspan_in(&live, "workspace list").assert_exit_code(0);
    assert_project_intact(&env);
}

#[test]
fn commands_in_moved_repository_without_marker_keep_the_project() {
    let mut env = TestEnvironment::new();
    populate_project(&env);
    delete_marker(&env);
    move_repository(&mut env, "store");
    assert_project_intact(&env);
}

#[test]
fn commands_in_fresh_clone_at_the_former_path_start_a_new_project() {
    for (has_marker, destination) in [(true, "store"), (false, "store"), (true, ".hidden/store")] {
        let mut env = TestEnvironment::new();
        populate_project(&env);
        if !has_marker {
            delete_marker(&env);
        }
        env.run_shell(&env.home, "mkdir .hidden");
        move_repository(&mut env, destination);
        env.run_shell(&env.home, &format!("git clone -q {} shop", env.repo.display()));
        let clone_option = format!("-C {}/shop", env.home.display());
        assert!(list_field_values(&env, &format!("{clone_option} board list"), "title").is_empty());
        env.run_successfully(&format!("{clone_option} workspace new live"));
        assert_project_intact(&env);
        env.run_successfully("--project shop-2 workspace remove live --yes");
    }
}

#[test]
fn commands_in_copy_leave_the_original_unchanged() {
    for is_original_moved in [false, true] {
        let mut env = TestEnvironment::new();
        populate_project(&env);
        env.run_shell(&env.home, "cp -a shop copy");
        if is_original_moved {
            move_repository(&mut env, "store");
        }
        assert!(list_field_values(&env, "-C ../copy board list", "title").is_empty());
        env.run_successfully("-C ../copy workspace import");
        assert_eq!(list_field_values(&env, "-C ../copy workspace list", "name"), ["main"]);
        assert_project_intact(&env);
    }
}

#[test]
fn commands_after_move_with_imported_worktrees_use_their_new_paths() {
    let mut env = TestEnvironment::new();
    env.run_shell(&env.home, "mkdir old; mv shop old");
    env.repo = env.home.join("old/shop");
    env.run_shell(&env.repo, "git worktree add -q inner; git worktree add -q ../outer; git worktree add -q ../later");
    env.run_successfully("workspace import");
    env.run_successfully("workspace shelve later --yes");
    env.run_shell(&env.home, "mv old new");
    env.repo = env.home.join("new/shop");
    env.run_inspan_in(&env.home.join("new/outer"), "workspace restore later").assert_exit_code(0);
    for (name, path) in [("inner", "new/shop/inner"), ("outer", "new/outer"), ("later", "new/later")] {
        assert_eq!(env.get_list_row("workspace list", name)["path"], env.home.join(path).to_str().unwrap());
        assert_eq!(env.run_git_in(&env.home.join(path), ["status", "-sb"]), format!("## {name}"));
    }
}

#[test]
fn commands_after_move_keep_the_submodules_of_workspaces() {
    let mut env = TestEnvironment::new();
    env.init_repo(&env.home.join("library"));
    env.run_shell(&env.repo, "git -c protocol.file.allow=always submodule add -q ../library lib; git commit -qm lib");
    let directories = ["live", "shelved"].map(|name| env.create_workspace(name, ""));
    for directory in &directories {
        write_file(directory.join("lib/README"), "edit");
    }
    env.run_successfully("workspace shelve shelved --yes");
    env.run_shell(&env.home, "mkdir deeper");
    move_repository(&mut env, "deeper/store");
    env.run_successfully("workspace restore shelved");
    for directory in &directories {
        assert_eq!(env.run_shell(directory, "git status -s; git -C lib status -s"), " m lib\n M README");
    }
}

#[test]
fn commands_in_original_with_copy_at_the_former_path_keep_the_project() {
    let mut env = TestEnvironment::new();
    populate_project(&env);
    move_repository(&mut env, "store");
    env.run_shell(&env.home, "cp -a store shop");
    assert_project_intact(&env);
    assert!(list_field_values(&env, "-C ../shop board list", "title").is_empty());
}

#[test]
fn commands_after_original_and_copy_swap_paths_keep_the_worktrees_with_the_original() {
    let mut env = TestEnvironment::new();
    populate_project(&env);
    env.run_shell(&env.home, "cp -a shop copy; inspan project add copy; mv shop old; mv copy shop; mv old copy");
    assert!(list_field_values(&env, "board list", "title").is_empty());
    env.repo = env.home.join("copy");
    assert_project_intact(&env);
}

#[test]
fn commands_in_workspace_without_marker_skip_the_fresh_clone_at_the_former_path() {
    let mut env = TestEnvironment::new();
    let live = populate_project(&env);
    delete_marker(&env);
    move_repository(&mut env, "store");
    env.run_shell(&env.home, "git clone -q store shop");
    env.run_inspan_in(&live, "workspace diff .").assert_exit_code(0).assert_stdout_contains("+live");
    assert_project_intact(&env);
}
