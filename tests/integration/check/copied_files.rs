//! Ignored files that are copied from the primary checkout, and must not lead back into it.

use super::*;

fn create_environment_with_patterns(patterns: &str) -> TestEnvironment {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", patterns);
    env.commit_file(&env.repo, ".worktreeinclude", patterns);
    env
}

#[test]
fn new_with_included_virtualenv_copies_only_other_files() {
    let env = create_environment_with_patterns(".venv/\n.env\n");
    env.run_shell(&env.repo, &format!("{} -m venv --without-pip .venv; echo KEY=1 > .env", *PYTHON_EXECUTABLE));
    env.run_successfully("workspace new a").assert_stderr_contains("were not copied: .venv");
    assert_eq!(env.run_successfully("workspace exec a -- git status -s --ignored").stdout, "!! .env\n");
}

#[test]
fn new_with_included_symlinks_resolves_them_inside_workspace() {
    let env = create_environment_with_patterns("deps/\n");
    env.run_shell(
        &env.repo,
        "mkdir deps; ln -s $PWD/README deps/absolute; ln -s ../../shop/README deps/escaping
         ln -s ../README deps/relative; ln -s $PWD deps/root",
    );
    let directory = env.create_workspace("a", "");
    for name in ["absolute", "escaping", "relative", "root/README"] {
        assert_eq!(directory.join("deps").join(name).canonicalize().unwrap(), directory.join("README"), "{name}");
    }
}

#[test]
fn new_with_included_editable_install_and_launcher_relocates_their_paths() {
    let env = create_environment_with_patterns("deps/\n");
    let primary = env.repo.display();
    write_file(env.repo.join("deps/shop.pth"), format!("{primary}/src\n{primary}-docs/src\n"));
    write_script(env.repo.join("deps/.bin/tool"), &format!("echo {primary}/deps"));
    let directory = env.create_workspace("a", "");
    assert_eq!(
        read_file(directory.join("deps/shop.pth")),
        format!("{}/src\n{primary}-docs/src\n", directory.display())
    );
    assert_eq!(env.run_shell(&directory, "deps/.bin/tool"), format!("{}/deps", directory.display()));
}
