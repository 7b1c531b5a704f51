//! `workspace merge` of work in submodules, directly and through the queue.

use super::{GIT, assert_git_status_clean, commit_in_library, create_environment, create_library, get_gitlink};
use crate::support::{TestEnvironment, read_file, write_file};

const MERGE_OPTIONS: [&str; 5] = ["", "--squash", "--rebase", "--check true", "--rebase --check true"];

/// Deletes the workspace `a` with its trash, and every object of the primary checkout's submodules that no ref keeps.
fn delete_workspace_and_prune(env: &TestEnvironment) {
    env.run_successfully("workspace remove a --yes");
    env.run_successfully("workspace trash --empty --yes");
    assert_eq!(env.run_shell(&env.repo, "find .git/inspan .git/worktrees -name modules 2>/dev/null || true"), "");
    env.run_git("submodule foreach --recursive 'git reflog expire --expire=now --all; git gc -q --prune=now'");
}

#[test]
fn merge_with_nested_submodule_commit_updates_primary_checkout() {
    for options in MERGE_OPTIONS {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        write_file(directory.join("vendor/lib/inner/new"), "work");
        env.run_successfully("workspace commit a -m Work");
        env.commit_file(&env.repo, "other", "text");
        env.run_successfully(&format!("workspace merge a --yes {options}"));
        assert_eq!(read_file(env.repo.join("vendor/lib/inner/new")), "work", "{options}");
        assert_git_status_clean(&env, &env.repo);
    }
}

#[test]
fn merge_into_branch_that_is_not_checked_out_keeps_every_named_commit() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    let amended_commit = commit_in_library(&env, &directory, "new", "draft");
    env.run_shell(
        &directory,
        "cd vendor/lib; printf work > new; git commit -qa --amend -m Work; printf 2 > inner/version",
    );
    env.run_successfully("workspace commit a -m Work");
    env.run_git("switch -qc other");
    env.run_successfully("workspace merge a --yes");
    assert!(!env.repo.join("vendor/lib/new").exists());
    delete_workspace_and_prune(&env);
    env.run_shell(&env.repo, "git switch -q main; git submodule update -q --recursive");
    assert_eq!(env.run_shell(&env.repo, "cat vendor/lib/new vendor/lib/inner/version"), "work2");
    assert_eq!(env.run_git(&format!("-C vendor/lib show {amended_commit}:new")), "draft");
}

#[test]
fn merge_with_submodule_commit_that_no_checkout_has_is_refused() {
    for options in ["", "--check true"] {
        let env = create_environment();
        let script = format!("git update-index --cacheinfo 160000,{},vendor/lib; git commit -qm Lost", "1".repeat(40));
        env.run_shell(&env.create_workspace("a", ""), &script);
        let old_tip = env.run_git("rev-parse main");
        let result = env.run_inspan(&format!("workspace merge a --yes {options}"));
        result.assert_exit_code(3).assert_stderr_contains("no checkout has commit 1111111111");
        assert_eq!(env.run_git("rev-parse main"), old_tip);
    }
}

#[test]
fn merge_with_new_submodule_checks_it_and_copies_no_program() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    create_library(&env, "extra");
    env.run_shell(
        &directory,
        &format!("{GIT} submodule add -q ~/extra extra; printf 2 > extra/version; rm -rf ~/extra"),
    );
    env.run_successfully("workspace commit a -m Add");
    env.run_shell(&directory, "git -C extra config core.pager 'touch ~/marker'");
    env.run_successfully(
        "workspace merge a --yes --check 'grep -q 2 extra/version && test -f vendor/lib/inner/version'",
    );
    delete_workspace_and_prune(&env);
    assert_eq!(read_file(env.repo.join("extra/version")), "2");
    assert_git_status_clean(&env, &env.repo);
    assert!(!env.run_git("-C extra config --list").contains("marker"));
}

#[test]
fn merge_with_fast_forward_of_advanced_submodule_succeeds() {
    for options in ["", "--squash", "--check true"] {
        let env = create_environment();
        let (first, second) = (env.create_workspace("a", ""), env.create_workspace("b", ""));
        commit_in_library(&env, &first, "version", "2");
        env.run_shell(&second, &format!("git -C vendor/lib pull -q --ff-only {}/vendor/lib HEAD", first.display()));
        let expected_commit = commit_in_library(&env, &second, "version", "3");
        for name in if options == "--squash" { ["b", "a"] } else { ["a", "b"] } {
            env.run_successfully(&format!("workspace merge {name} --yes {options}"));
        }
        assert_eq!(get_gitlink(&env, "main"), expected_commit, "{options}");
        assert_git_status_clean(&env, &env.repo);
    }
}

#[test]
fn merge_with_diverged_submodule_is_a_conflict() {
    let env = create_environment();
    commit_in_library(&env, &env.create_workspace("b", ""), "other", "work");
    let expected_commit = commit_in_library(&env, &env.create_workspace("a", ""), "version", "2");
    env.run_successfully("workspace merge a --yes");
    for options in MERGE_OPTIONS {
        env.run_inspan(&format!("workspace merge b --yes {options}"))
            .assert_exit_code(3)
            .assert_stderr_contains("vendor/lib");
        assert_eq!(get_gitlink(&env, "main"), expected_commit);
        assert_git_status_clean(&env, &env.repo);
    }
}

#[test]
fn merge_that_would_overwrite_edit_in_primary_submodule_is_refused() {
    let env = create_environment();
    commit_in_library(&env, &env.create_workspace("a", ""), "version", "2");
    write_file(env.repo.join("vendor/lib/version"), "mine");
    let old_tip = env.run_git("rev-parse main");
    env.run_failing("workspace merge a --yes", 3, "SUBMODULE_WOULD_BE_OVERWRITTEN");
    assert_eq!(read_file(env.repo.join("vendor/lib/version")), "mine");
    assert_eq!(env.run_git("rev-parse main"), old_tip);
}

#[test]
fn merge_undo_moves_submodule_back() {
    let env = create_environment();
    commit_in_library(&env, &env.create_workspace("a", ""), "version", "2");
    env.run_successfully("workspace merge a --yes");
    env.run_successfully("workspace merge --undo --yes");
    assert_eq!(read_file(env.repo.join("vendor/lib/version")), "1");
    assert_git_status_clean(&env, &env.repo);
}

#[test]
fn merge_that_removes_embedded_submodule_keeps_its_repository_for_undo() {
    let env = TestEnvironment::new();
    create_library(&env, "library");
    env.run_shell(&env.repo, "git clone -q ~/library lib; git submodule add -q ~/library lib; git commit -qm Lib");
    env.run_git("-C lib branch topic");
    env.run_shell(&env.create_workspace("a", ""), "git rm -q lib; git commit -qm Remove");
    env.run_successfully("workspace merge a --yes");
    assert!(!env.repo.join("lib").exists());
    env.run_successfully("workspace merge --undo --yes");
    assert_eq!(env.run_git("-C lib show topic:version"), "1");
    assert_git_status_clean(&env, &env.repo);
}

#[test]
fn merge_after_primary_submodule_was_deinitialized_checks_and_keeps_commit() {
    let env = create_environment();
    commit_in_library(&env, &env.create_workspace("a", ""), "version", "2");
    env.run_git("submodule deinit -q --all");
    env.run_successfully("workspace merge a --yes --check 'grep -q 2 vendor/lib/version'");
    assert!(!env.repo.join("vendor/lib/version").exists());
    env.run_git("submodule update -q --init");
    assert_eq!(read_file(env.repo.join("vendor/lib/version")), "2");
}

#[test]
fn merge_with_stale_submodule_committed_by_git_is_refused_until_restored() {
    for script in
        ["git merge -q main; git commit -qam Work", "git merge -q --no-ff --no-commit main; git commit -qam Merge"]
    {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        env.commit_file(&directory, "own", "work");
        let expected_commit = commit_in_library(&env, &env.repo, "version", "2");
        env.run_shell(&directory, &format!("export GIT_EDITOR=true; {script}"));
        env.run_failing("workspace merge a --yes", 3, "SUBMODULE_DIVERGED");
        env.run_shell(&directory, &format!("git -C vendor/lib switch -q --detach {expected_commit}"));
        env.run_successfully("workspace commit a -m Restore");
        env.run_successfully("workspace merge a --yes");
        assert_eq!(get_gitlink(&env, "main"), expected_commit);
    }
}

#[test]
fn merge_with_new_commit_in_stale_submodule_is_refused() {
    let env = create_environment();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "own", "work");
    commit_in_library(&env, &env.repo, "version", "2");
    env.run_shell(&directory, "git merge -q --no-edit main");
    commit_in_library(&env, &directory, "patch", "fix");
    env.run_failing("workspace merge a --yes", 3, "SUBMODULE_DIVERGED");
}

#[test]
fn merge_with_stale_submodule_after_downgrade_on_base_is_refused() {
    let env = create_environment();
    commit_in_library(&env, &env.repo, "version", "2");
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "own", "work");
    env.run_shell(&env.repo, "git -C vendor/lib checkout -q HEAD~; git commit -qam Downgrade");
    env.run_shell(&directory, "git merge -q --no-edit main; git commit -qam Work");
    env.run_failing("workspace merge a --yes", 3, "SUBMODULE_DIVERGED");
}

#[test]
fn merge_with_deliberate_downgrade_lands_it() {
    for script in [
        "git merge -q main; git revert --no-edit HEAD",
        "inspan workspace sync a; git -C vendor/lib checkout -q HEAD~; git commit -qam Downgrade",
    ] {
        let env = create_environment();
        let directory = env.create_workspace("a", "");
        commit_in_library(&env, &env.repo, "version", "2");
        env.run_shell(&directory, script);
        env.run_successfully("workspace merge a --yes");
        assert_eq!(read_file(env.repo.join("vendor/lib/version")), "1");
    }
}
