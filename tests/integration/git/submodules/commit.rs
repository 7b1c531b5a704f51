//! `workspace commit` with work in submodules, and with stale ones.

use super::{assert_git_status_clean, commit_in_library, create_environment, get_gitlink};
use crate::support::{read_file, write_file, write_script};

#[test]
fn commit_with_edit_in_nested_submodule_commits_each_level() {
    let env = create_environment();
    env.run_git("config submodule.library.ignore all");
    let directory = env.create_workspace("a", "");
    write_file(directory.join("vendor/lib/inner/new"), "work");
    env.run_successfully("workspace commit a -m Work");
    assert_git_status_clean(&env, &directory);
    for path in [".", "vendor/lib", "vendor/lib/inner"] {
        assert_eq!(env.run_shell(&directory.join(path), "git log -1 --format=%s"), "Work");
    }
}

#[test]
fn commit_after_own_merge_keeps_update_of_submodule() {
    for staging_command in ["", "git add --all"] {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        let expected_commit = commit_in_library(&env, &env.repo, "version", "2");
        env.run_shell(&directory, &format!("git merge -q main; echo work > new; {staging_command}"));
        env.run_successfully("workspace commit a -m Work");
        assert_eq!(get_gitlink(&env, "a"), expected_commit);
        assert_eq!(read_file(directory.join("vendor/lib/version")), "2");
    }
}

#[test]
fn commit_after_own_merge_of_downgrade_keeps_downgrade() {
    let env = create_environment();
    let expected_commit = get_gitlink(&env, "main");
    commit_in_library(&env, &env.repo, "version", "2");
    let directory = env.create_workspace("a", "");
    env.run_git("revert --no-edit HEAD");
    env.run_shell(&directory, "git merge -q main; echo work > new");
    env.run_successfully("workspace commit a -m Work");
    assert_eq!(get_gitlink(&env, "a"), expected_commit);
}

#[test]
fn commit_with_unavailable_commit_of_stale_submodule_keeps_gitlink() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    let missing_commit = "1".repeat(40);
    env.run_shell(
        &env.repo,
        &format!("git update-index --cacheinfo 160000,{missing_commit},vendor/lib; git commit -qm Lost"),
    );
    env.run_shell(&directory, "git merge -q main; echo work > new");
    env.run_successfully("workspace commit a -m Work");
    assert_eq!(get_gitlink(&env, "a"), missing_commit);
    assert_eq!(env.run_git("show a:new"), "work");
    write_file(directory.join("vendor/lib/new"), "work");
    env.run_failing("workspace commit a -m Work", 3, "SUBMODULE_NOT_UPDATED");
}

#[test]
fn commit_with_edit_in_stale_submodule_builds_on_recorded_commit() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    let parent_commit = commit_in_library(&env, &env.repo, "version", "2");
    env.run_shell(&directory, "git merge -q main; echo work > vendor/lib/new");
    env.run_successfully("workspace commit a -m Work");
    assert_eq!(env.run_shell(&directory, "git -C vendor/lib rev-parse HEAD~"), parent_commit);
}

#[test]
fn commit_with_deliberate_downgrade_records_it() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    let expected_commit = get_gitlink(&env, "main");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_successfully("workspace sync a");
    env.run_shell(&directory, "git -C vendor/lib checkout -q HEAD~");
    env.run_successfully("workspace commit a -m Downgrade");
    assert_eq!(get_gitlink(&env, "a"), expected_commit);
}

#[test]
fn commit_after_reset_of_gitlink_commit_records_submodule_again() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    let expected_commit = commit_in_library(&env, &directory, "version", "2");
    env.run_shell(&directory, "git reset -q HEAD~");
    env.run_successfully("workspace commit a -m Again");
    assert_eq!(get_gitlink(&env, "a"), expected_commit);
}

#[test]
fn commit_with_diverged_submodule_is_refused_until_merged() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory.join("vendor/lib"), "new", "work");
    let base_commit = commit_in_library(&env, &env.repo, "version", "2");
    env.run_shell(&directory, "git merge -q main");
    env.run_failing("workspace commit a -m Work", 3, "SUBMODULE_DIVERGED");
    env.run_shell(&directory, &format!("git -C vendor/lib merge -q --no-edit {base_commit}"));
    env.run_successfully("workspace commit a -m Work");
    assert_git_status_clean(&env, &directory);
}

#[test]
fn commit_with_user_hook_that_rejects_file_in_submodule_commits_nothing() {
    let env = create_environment();
    write_script(env.home.join("hooks/pre-commit"), "! git diff --cached | grep -q SECRET");
    env.run_git("config --global core.hooksPath ~/hooks");
    let directory = env.create_workspace("a", "");
    write_file(directory.join("vendor/lib/key"), "SECRET");
    assert_ne!(env.run_inspan("workspace commit a -m Key").exit_code, 0);
    assert_eq!(env.run_shell(&directory, "git -C vendor/lib rev-parse HEAD"), get_gitlink(&env, "main"));
    assert_eq!(env.run_git("rev-parse a"), env.run_git("rev-parse main"));
}

#[test]
fn commit_with_hook_in_primary_submodule_runs_it_once_approved() {
    let env = create_environment();
    write_script(env.repo.join(".git/modules/library/hooks/pre-commit"), "touch ~/marker");
    write_file(env.create_workspace("a", "").join("vendor/lib/new"), "work");
    env.run_inspan("workspace commit a -m Work").assert_exit_code(3).assert_stderr_contains("trust allow");
    assert!(!env.home.join("marker").exists());
    env.run_successfully("trust allow --yes");
    env.run_successfully("workspace commit a -m Work");
    assert!(env.home.join("marker").exists());
}

#[test]
fn commit_with_submodule_linked_to_other_repository_is_refused() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.run_shell(
        &directory.join("vendor/lib/inner"),
        "git init -q --template= --separate-git-dir ~/elsewhere; echo work > new",
    );
    env.run_failing("workspace commit a -m Work", 3, "SUBMODULE_PATH_OCCUPIED");
}

#[test]
fn commit_after_own_merge_of_removal_or_rename_keeps_that_change() {
    for change in ["git rm -q vendor/lib", "git mv vendor/lib moved"] {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        env.run_shell(&env.repo, &format!("{change}; git commit -qm Change"));
        env.run_shell(&directory, "git merge -q main; echo work > new");
        env.run_successfully("workspace commit a -m Work");
        assert_eq!(env.run_git("diff --name-only main a"), "new");
        assert_git_status_clean(&env, &directory);
    }
}

#[test]
fn commit_on_top_of_submodule_commit_that_base_reverted_is_refused() {
    let env = create_environment();
    commit_in_library(&env, &env.repo, "version", "2");
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory.join("vendor/lib"), "new", "work");
    env.run_git("revert --no-edit HEAD");
    env.run_shell(&directory, "git merge -q main");
    env.run_failing("workspace commit a -m Work", 3, "SUBMODULE_DIVERGED");
}

#[test]
fn commit_with_signing_signs_submodule_commit() {
    let env = create_environment();
    env.run_shell(
        &env.home,
        "ssh-keygen -q -t ed25519 -N '' -f key; git config --global gpg.format ssh
        git config --global user.signingKey ~/key; git config --global commit.gpgSign true",
    );
    let library = env.create_workspace("a", "").join("vendor/lib");
    write_file(library.join("new"), "work");
    env.run_successfully("workspace commit a -m Work");
    assert!(env.run_shell(&library, "git cat-file commit HEAD").contains("SSH SIGNATURE"));
}
