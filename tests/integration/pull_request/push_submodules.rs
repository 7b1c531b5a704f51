//! `workspace push` of a workspace that has new submodule commits.

use super::*;

/// Creates a project with the submodule `library`, which has the submodule `inner`. Each has a bare remote.
fn create_project_with_submodules() -> (TestEnvironment, PathBuf) {
    let env = TestEnvironment::new();
    env.run_git("config --global protocol.file.allow always");
    env.init_repo(&env.home.join("inner"));
    env.init_repo(&env.home.join("library"));
    env.run_shell(
        &env.home,
        "git clone -q --bare inner inner.git
        cd library; git submodule add -q ~/inner.git inner; git commit -qm Inner; git clone -q --bare . ~/library.git
        cd ~/shop; git submodule add -q ~/library.git library; git commit -qm Library
        git submodule update -q --init --recursive",
    );
    env.add_origin();
    let login = env.create_workspace("login", "");
    (env, login)
}

fn clone_pushed_branch(env: &TestEnvironment) -> PathBuf {
    env.run_shell(&env.home, "rm -rf clone; git clone -q --recurse-submodules --no-local -b login origin.git clone");
    env.home.join("clone")
}

#[test]
fn push_with_nested_submodule_commits_pushes_them_first() {
    let (env, login) = create_project_with_submodules();
    write_file(login.join("library/inner/README"), "changed\n");
    env.run_successfully("workspace commit login -m Change");
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "../inner.git", "login"), get_head(&env, &login.join("library/inner")));
    assert_eq!(read_file(clone_pushed_branch(&env).join("library/inner/README")), "changed\n");
}

#[test]
fn push_with_amended_submodule_commit_overwrites_nothing() {
    let (env, login) = create_project_with_submodules();
    let first_commit = env.commit_file(&login.join("library"), "README", "first\n");
    env.run_successfully("workspace commit login -m First");
    env.run_successfully("workspace push login");
    env.run_shell(&login.join("library"), "echo second > README; git commit -qa --amend -m Second");
    env.run_successfully("workspace commit login -m Second");
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "../library.git", "login"), first_commit);
    assert_eq!(read_file(clone_pushed_branch(&env).join("library/README")), "second\n");
}

#[test]
fn push_with_rejected_submodule_commit_is_refused() {
    let (env, login) = create_project_with_submodules();
    write_script(env.home.join("library.git/hooks/pre-receive"), "exit 1");
    write_file(login.join("library/README"), "changed\n");
    env.run_successfully("workspace commit login -m Change");
    env.run_failing("workspace push login", 3, "SUBMODULE_NOT_PUSHED");
    assert_eq!(get_remote_tip(&env, "origin", "login"), "");
}

#[test]
fn push_with_published_submodule_commit_creates_no_branch_there() {
    let (env, login) = create_project_with_submodules();
    env.commit_file(&env.home.join("library"), "README", "released\n");
    env.run_shell(&env.home, "git -C library push -q ~/library.git main");
    env.run_shell(&login.join("library"), "git fetch -q origin; git checkout -q origin/main");
    env.run_successfully("workspace commit login -m Update");
    env.run_successfully("workspace push login");
    assert_eq!(get_remote_tip(&env, "../library.git", "login"), "");
}
