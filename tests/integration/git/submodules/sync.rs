//! `workspace sync` with a base that updates, adds, removes or renames a submodule.

use super::{GIT, assert_git_status_clean, commit_in_library, create_environment, create_library, get_gitlink};
use crate::support::{read_file, write_file};

#[test]
fn sync_with_updated_nested_submodule_updates_both_levels() {
    for option in ["", "--rebase"] {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        env.commit_file(&directory, "own", "work");
        env.commit_file(&env.repo.join("vendor/lib/inner"), "version", "2");
        env.run_shell(&env.repo, "git -C vendor/lib commit -qam Inner; git commit -qam Library");
        env.run_successfully(&format!("workspace sync a {option}"));
        assert_eq!(read_file(directory.join("vendor/lib/inner/version")), "2");
        assert_git_status_clean(&env, &directory);
    }
}

#[test]
fn sync_with_unrelated_edit_in_submodule_keeps_it() {
    let env = create_environment();
    let library = env.create_workspace("a", "").join("vendor/lib");
    write_file(library.join("README"), "mine");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_successfully("workspace sync a");
    assert_eq!([read_file(library.join("README")), read_file(library.join("version"))], ["mine", "2"]);
}

#[test]
fn sync_that_would_overwrite_file_in_submodule_is_refused() {
    for file in ["version", "untracked", "ignored.env"] {
        let env = create_environment();
        let path = env.create_workspace("a", "").join("vendor/lib").join(file);
        write_file(&path, "mine");
        let head = env.run_git("rev-parse a");
        commit_in_library(&env, &env.repo, file, "theirs");
        env.run_failing("workspace sync a", 3, "SUBMODULE_WOULD_BE_OVERWRITTEN");
        assert_eq!(read_file(&path), "mine");
        assert_eq!(env.run_git("rev-parse a"), head);
    }
}

#[test]
fn sync_with_unrecorded_commit_in_submodule_keeps_it() {
    let env = create_environment();
    let library = env.create_workspace("a", "").join("vendor/lib");
    let own_commit = env.commit_file(&library, "new", "work");
    env.commit_file(&env.repo, "other", "text");
    env.run_successfully("workspace sync a");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_inspan("workspace sync a").assert_exit_code(3);
    assert_eq!(env.run_shell(&library, "git rev-parse HEAD"), own_commit);
}

#[test]
fn sync_with_added_then_removed_submodule_follows_both() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    create_library(&env, "extra");
    env.run_shell(&env.repo, &format!("{GIT} submodule add -q ~/extra extra; git commit -qm Add; rm -rf ~/extra"));
    env.run_successfully("workspace sync a");
    assert_eq!(read_file(directory.join("extra/version")), "1");

    env.run_shell(&env.repo, "git rm -q vendor/lib; git commit -qm Remove");
    write_file(directory.join("vendor/lib/inner/local.env"), "mine");
    env.run_failing("workspace sync a", 3, "SUBMODULE_WOULD_BE_OVERWRITTEN");
    std::fs::remove_file(directory.join("vendor/lib/inner/local.env")).unwrap();
    env.run_successfully("workspace sync a");
    assert!(!directory.join("vendor").exists());

    env.run_git("revert --no-edit HEAD");
    env.run_successfully("workspace sync a");
    assert_eq!(read_file(directory.join("vendor/lib/inner/version")), "1");
    assert_git_status_clean(&env, &directory);
}

#[test]
fn sync_with_renamed_submodule_moves_it_with_its_work() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    write_file(directory.join("vendor/lib/inner/local.env"), "mine");
    env.run_shell(&env.repo, "git mv vendor/lib moved; git commit -qm Move");
    env.run_successfully("workspace sync a");
    assert_eq!(read_file(directory.join("moved/inner/local.env")), "mine");
    assert!(!directory.join("vendor").exists());
    assert_git_status_clean(&env, &directory);
}

#[test]
fn sync_with_submodule_replaced_by_files_writes_them() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.run_git("rm -q vendor/lib");
    env.commit_file(&env.repo, "vendor/lib/version", "plain");
    env.run_successfully("workspace sync a");
    assert_eq!(env.run_shell(&directory, "ls -A vendor/lib; cat vendor/lib/version"), "version\nplain");
    assert_git_status_clean(&env, &directory);

    env.run_git("revert --no-edit HEAD");
    env.run_successfully("workspace sync a");
    assert_eq!(read_file(directory.join("vendor/lib/version")), "1");
    assert_git_status_clean(&env, &directory);
}

#[test]
fn sync_of_up_to_date_workspace_with_empty_submodule_checks_it_out() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "rm -rf vendor/lib $(git rev-parse --git-path modules); mkdir vendor/lib");
    env.run_successfully("workspace sync a");
    assert_eq!(read_file(directory.join("vendor/lib/inner/version")), "1");
}

#[test]
fn sync_with_diverged_submodule_leaves_conflict_that_can_be_resolved_offline() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    commit_in_library(&env, &directory, "new", "work");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_inspan("workspace sync a --keep-conflicts").assert_exit_code(3);
    let base_commit = get_gitlink(&env, "main");
    env.run_shell(&directory, &format!("git -C vendor/lib merge -q --no-edit {base_commit}; git commit -qa --no-edit"));
    env.run_successfully("workspace merge a --yes");
    assert_eq!(env.run_shell(&env.repo, "cat vendor/lib/new vendor/lib/version"), "work2");
}
