//! The submodules of a new workspace.

use super::{GIT, assert_git_status_clean, commit_in_library, create_environment, create_library, is_dirty};
use crate::support::{TestEnvironment, read_file};

#[test]
fn new_with_nested_submodules_and_no_remote_checks_them_out() {
    let env = create_environment();
    env.run_git("-C vendor/lib tag v1");
    let directory = env.create_workspace("a", "");
    assert_eq!(read_file(directory.join("vendor/lib/version")), "1");
    assert_eq!(read_file(directory.join("vendor/lib/inner/version")), "1");
    assert_git_status_clean(&env, &directory);
    let script = "git submodule status --recursive; git -C vendor/lib remote -v; git -C vendor/lib branch -r";
    assert_eq!(
        env.run_shell(&directory, script),
        env.run_shell(&env.repo, script).replace("heads/main", "remotes/origin/HEAD")
    );
    env.run_shell(&directory, "git submodule update --init --recursive; git submodule foreach --recursive git fsck");
    assert_git_status_clean(&env, &env.repo);
}

#[test]
fn new_then_deleting_primary_submodule_leaves_workspace_intact() {
    let env = create_environment();
    commit_in_library(&env, &env.repo, "version", "2");
    let directory = env.create_workspace("a", "");
    env.run_shell(&env.repo, "git -C vendor/lib gc -q --prune=now; git submodule deinit -q --all; rm -rf .git/modules");
    env.run_shell(&directory, "git -C vendor/lib fsck; git -C vendor/lib/inner fsck");
    assert!(!is_dirty(&env, "a"));
}

#[test]
fn new_with_deinitialized_submodule_leaves_it_empty() {
    let env = create_environment();
    env.create_workspace("earlier", "");
    env.run_git("submodule deinit -q --all");
    let directory = env.create_workspace("a", "");
    assert_eq!(directory.join("vendor/lib").read_dir().unwrap().count(), 0);
}

#[test]
fn new_with_embedded_git_directory_and_update_none_checks_it_out() {
    let env = TestEnvironment::new();
    create_library(&env, "library");
    env.run_shell(
        &env.repo,
        "git clone -q ~/library 'old lib'; git submodule add -q --name old ~/library 'old lib'
        git config -f .gitmodules submodule.old.update none; git config submodule.old.update none; git commit -qam Old
        test -d 'old lib/.git'; rm -rf ~/library",
    );
    let directory = env.create_workspace("a", "");
    assert_eq!(read_file(directory.join("old lib/version")), "1");
    assert_git_status_clean(&env, &directory);
}

#[test]
fn new_with_shallow_submodule_checks_it_out() {
    let env = TestEnvironment::new();
    create_library(&env, "library");
    env.run_shell(&env.repo, &format!("{GIT} submodule add -q --depth 1 file://$HOME/library lib; git commit -qm Lib"));
    let library = env.create_workspace("a", "").join("lib");
    assert_eq!(env.run_shell(&library, "git fsck; git log --format=%s"), "Version");
}

#[test]
fn new_with_submodule_outside_sparse_cone_omits_it() {
    let env = create_environment();
    env.commit_file(&env.repo, "src/main", "code");
    env.run_shell(&env.repo, "git submodule deinit -q --all; git submodule init -q; git sparse-checkout set src");
    assert!(!env.create_workspace("a", "").join("vendor").exists());
    assert!(!is_dirty(&env, "a"));
    env.run_git("sparse-checkout set vendor");
    assert_eq!(read_file(env.create_workspace("b", "").join("vendor/lib/version")), "1");
}

#[test]
fn new_in_bare_repository_uses_submodules_of_default_branch_worktree() {
    let env = TestEnvironment::new();
    create_library(&env, "library");
    env.run_shell(
        &env.home,
        &format!(
            "git clone -q --bare shop bare.git; git -C bare.git worktree add -q ../trunk main; cd trunk
            {GIT} submodule add -q ~/library lib; git commit -qm Lib; rm -rf ~/library"
        ),
    );
    let run = |line: &str| env.run_inspan_in(&env.home.join("trunk"), line).assert_exit_code(0).stdout;
    run("workspace new a");
    let directory = std::path::PathBuf::from(run("workspace path a").trim_end());
    env.run_shell(&directory, "printf 2 > lib/version");
    run("workspace commit a -m Two");
    run("workspace merge a --yes");
    assert_eq!(read_file(env.home.join("trunk/lib/version")), "2");
}

#[test]
fn new_with_unavailable_submodule_commit_warns_and_leaves_it_empty() {
    let env = create_environment();
    let missing_commit = "1".repeat(40);
    env.run_shell(
        &env.repo,
        &format!("git update-index --cacheinfo 160000,{missing_commit},vendor/lib; git commit -qm Lost"),
    );
    env.run_successfully("workspace new a").assert_stderr_contains("no checkout has commit 1111111111");
    assert!(!is_dirty(&env, "a"));
}

#[test]
fn new_with_name_that_leaves_modules_directory_writes_nothing_outside_it() {
    let env = create_environment();
    env.run_shell(&env.repo, "git config -f .gitmodules --rename-section submodule.library submodule.../../outside");
    env.run_git("commit -qam Name");
    env.create_workspace("a", "");
    assert_eq!(env.run_shell(&env.home, "find . -name outside"), "");
}

#[test]
fn new_on_remote_base_with_updated_submodule_fetches_its_commit() {
    let env = TestEnvironment::new();
    let library = create_library(&env, "library");
    env.run_shell(&env.repo, &format!("{GIT} submodule add -q ~/library lib; git commit -qm Lib"));
    let origin = env.add_origin();
    let commit = env.commit_file(&library, "version", "2");
    env.run_shell(
        &env.home,
        &format!(
            "git clone -q {} colleague; cd colleague; git update-index --cacheinfo 160000,{commit},lib
            git commit -qm Update; git push -q",
            origin.display()
        ),
    );
    assert_eq!(read_file(env.create_workspace("a", "--base origin/main").join("lib/version")), "2");
    assert_git_status_clean(&env, &env.repo);
}
