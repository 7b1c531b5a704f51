//! Submodules in `workspace remove`, `clean`, `shelve`, `restore`, `undo` and the trash.

use super::{assert_git_status_clean, commit_in_library, create_environment, is_dirty};
use crate::support::{list_field_values, read_file, wait_until, write_file};

#[test]
fn remove_and_clean_with_work_in_submodule_keep_workspace() {
    for script in [
        "echo work > inner/new",
        "git commit -q --allow-empty -m Work",
        "git update-index --assume-unchanged version; echo work > version",
        "echo work > version; git stash -q",
        "git switch -qc topic; git commit -q --allow-empty -m Work; git switch -q --detach HEAD~",
    ] {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        env.commit_file(&directory, "own", "work");
        env.run_successfully("workspace merge a --yes");
        env.run_shell(&directory.join("vendor/lib"), script);
        env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
        env.run_successfully("workspace clean --yes");
        assert!(directory.exists(), "{script}");
    }
}

#[test]
fn trash_empty_with_clean_submodules_deletes_them_and_undo_rebuilds_them() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.run_successfully("workspace remove a --yes");
    env.run_successfully("workspace trash --empty --yes");
    assert!(list_field_values(&env, "workspace trash", "name").is_empty());
    env.run_successfully("workspace undo a");
    assert_eq!(read_file(directory.join("vendor/lib/inner/version")), "1");
    assert_git_status_clean(&env, &directory);
}

#[test]
fn trash_empty_with_unmerged_submodule_commit_keeps_it_for_undo() {
    for option in ["", "--force"] {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        commit_in_library(&env, &directory, "new", "work");
        env.run_successfully("workspace remove a --yes --force");
        env.run_inspan(&format!("workspace trash --empty --yes {option}"));
        assert_eq!(list_field_values(&env, "workspace trash", "name").is_empty(), option == "--force");
        env.run_successfully("workspace undo a");
        assert_eq!(read_file(directory.join("vendor/lib/new")), "work");
        assert_git_status_clean(&env, &directory);
    }
}

#[test]
fn trash_expiry_with_ignored_file_in_submodule_keeps_it() {
    let env = create_environment();
    env.append_config("[trash]\nmax-mib = 0");
    let directory = env.create_workspace("a", "");
    write_file(directory.join("vendor/lib/inner/local.env"), "mine");
    for name in ["b", "c"] {
        env.create_workspace(name, "");
    }
    for name in ["a", "b", "c"] {
        env.run_successfully(&format!("workspace remove {name} --yes"));
    }
    wait_until("b has expired", || !list_field_values(&env, "workspace trash", "name").contains(&"b".to_owned()));
    env.run_successfully("workspace undo a");
    assert_eq!(read_file(directory.join("vendor/lib/inner/local.env")), "mine");
    assert_eq!(read_file(directory.join("vendor/lib/inner/version")), "1");
    assert_git_status_clean(&env, &directory);
}

#[test]
fn restore_after_git_directory_name_is_reused_relinks_submodules() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    write_file(directory.join("vendor/lib/inner/version"), "mine");
    env.run_successfully("workspace shelve a --yes");
    env.run_git("worktree add -q --detach ../a");
    env.run_successfully("workspace restore a");
    assert_eq!(env.run_shell(&directory, "git -C vendor/lib/inner status --porcelain"), " M version");
}

#[test]
fn restore_after_branch_moved_updates_submodule() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.run_successfully("workspace shelve a --yes");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_git("branch -f a main");
    env.run_successfully("workspace restore a");
    assert_eq!(read_file(directory.join("vendor/lib/version")), "2");
}

#[test]
fn restore_of_deleted_directory_keeps_unrecorded_submodule_commit() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory.join("vendor/lib"), "new", "work");
    std::fs::remove_dir_all(&directory).unwrap();
    env.run_successfully("workspace restore a");
    assert_eq!(env.run_shell(&directory, "cat vendor/lib/new vendor/lib/inner/version"), "work1");
    assert!(is_dirty(&env, "a"));
}

#[test]
fn list_after_repository_moved_relinks_submodules() {
    let mut env = create_environment();
    let directory = env.create_workspace("a", "");
    assert!(!is_dirty(&env, "a"));
    std::fs::rename(&env.repo, env.home.join("moved")).unwrap();
    env.repo = env.home.join("moved");
    assert!(!is_dirty(&env, "a"));
    assert_git_status_clean(&env, &directory);
    write_file(directory.join("vendor/lib/inner/new"), "work");
    assert!(is_dirty(&env, "a"));
}
