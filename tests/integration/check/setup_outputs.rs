//! The files that a setup script creates, which are not the workspace's work.

use std::path::Path;

use super::*;

const LINK_COMMAND: &str = r#"ln -s "$INSPAN_PROJECT_ROOT/node_modules" node_modules"#;

/// Creates an environment whose `.gitignore` does not match a symlink named `node_modules`.
fn create_environment_with_setup(script: &str) -> TestEnvironment {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", "node_modules/\n");
    write_file(env.repo.join("node_modules/index.js"), "dependency\n");
    write_script(env.home.join("setup.sh"), script);
    env.run_successfully("script set setup '~/setup.sh'");
    env
}

/// Runs `workspace commit`, and returns the files that the branch adds to `main`.
fn commit_and_list_files(env: &TestEnvironment, directory: &Path) -> Vec<String> {
    env.run_successfully("workspace commit a -m Work");
    env.run_git_in(directory, ["diff", "--name-only", "main", "HEAD"]).lines().map(Into::into).collect()
}

fn is_dirty(env: &TestEnvironment) -> bool {
    env.get_list_row("workspace list", "a")["dirty"].as_bool().unwrap()
}

#[test]
fn remove_with_only_setup_outputs_finds_no_unsaved_work() {
    let env = create_environment_with_setup(&format!("{LINK_COMMAND}; mkdir out; touch out/stamp x.egg-info"));
    env.create_workspace("a", "--wait-setup");
    assert!(!is_dirty(&env));
    assert_eq!(env.run_successfully("workspace diff a").stdout, "");
    assert_eq!(env.run_json("workspace commit a -m Work")["files"], 0);
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn commit_with_setup_output_that_was_changed_or_staged_includes_it() {
    let env = create_environment_with_setup("mkdir out; touch out/edited out/staged out/unchanged; ln -s out link");
    let directory = env.create_workspace("a", "--wait-setup");
    // The second call reads the status cache.
    assert!(!is_dirty(&env) && !is_dirty(&env));
    write_file(directory.join("out/edited"), "mine");
    assert!(is_dirty(&env));
    env.run_shell(&directory, "git add out/staged; touch out/new; ln -sfn README link");
    assert_eq!(commit_and_list_files(&env, &directory), ["link", "out/edited", "out/new", "out/staged"]);
}

#[test]
fn commit_with_files_written_during_setup_includes_them() {
    let env = create_environment_with_setup(&format!(
        "{LINK_COMMAND}; mkdir out; touch out/stamp; echo > ~/started; until [ -e last ]; do sleep 0.05; done"
    ));
    write_file(env.repo.join("draft"), "text");
    let directory = env.create_workspace("a", "");
    wait_for_line(&env, "started");
    env.run_shell(&directory, "cp ~/shop/draft .; touch out/mine; ln -s README link");
    assert_eq!(commit_and_list_files(&env, &directory), ["draft", "link", "out/mine"]);

    write_file(directory.join("last"), "");
    wait_for_setup_state(&env, "a", "succeeded");
    assert_eq!(commit_and_list_files(&env, &directory), ["draft", "last", "link", "out/mine"]);
}

#[test]
fn commit_after_second_setup_includes_file_that_existed_before_it() {
    let env = create_environment_with_setup("touch local.cfg stamp");
    let directory = env.create_workspace("a", "--wait-setup");
    write_file(directory.join("local.cfg"), "mine");
    env.run_successfully("workspace setup a");
    assert_eq!(commit_and_list_files(&env, &directory), ["local.cfg"]);
}

#[test]
fn commit_with_outputs_named_in_makefile_omits_them() {
    let env = create_environment_with_setup("make generate");
    env.commit_file(&env.repo, "Makefile", "generate:\n\ttouch schema.json\n");
    let directory = env.create_workspace("a", "--wait-setup");
    write_file(directory.join("work"), "");
    assert_eq!(commit_and_list_files(&env, &directory), ["work"]);
}

#[test]
fn commit_with_setup_outputs_still_applies_global_excludes() {
    let env = create_environment_with_setup(LINK_COMMAND);
    write_file(env.home.join(".config/git/ignore"), "*.swp");
    let directory = env.create_workspace("a", "--wait-setup");
    env.run_shell(&directory, "touch work work.swp");
    assert_eq!(commit_and_list_files(&env, &directory), ["work"]);
}

#[test]
fn restore_after_shelve_keeps_setup_outputs_out_of_work() {
    let env = create_environment_with_setup(LINK_COMMAND);
    env.create_workspace("a", "--wait-setup");
    env.run_successfully("workspace shelve a --yes");
    env.run_successfully("workspace restore a --no-setup");
    assert!(!is_dirty(&env));
}

#[test]
fn dispatch_with_dependency_symlink_lands_card_without_it() {
    let env = create_environment_with_setup(LINK_COMMAND);
    env.run_successfully("board add Work --desc 'RUN: cp node_modules/index.js feature'");
    env.run_successfully("board dispatch --agent hooked --merge --until-empty --yes --check 'test -L node_modules'");
    assert_eq!(env.run_git("ls-files"), ".gitignore\nREADME\nfeature");
    assert_eq!(read_file(env.repo.join("node_modules/index.js")), "dependency\n");
}

#[test]
fn dispatch_with_setup_outputs_of_computed_names_lands_card_without_them() {
    let env = create_environment_with_setup("for name in a b; do echo x > $name.pb.go; done");
    env.run_successfully("board add Work --desc 'RUN: cp a.pb.go feature'");
    env.run_successfully("board dispatch --agent hooked --merge --until-empty --yes --no-check");
    assert_eq!(env.run_git("ls-files"), ".gitignore\nREADME\nfeature");
}

#[test]
fn pick_with_dependency_symlink_merges_without_it() {
    let env = create_environment_with_setup(LINK_COMMAND);
    let attempts = env.run_json("workspace new job --agent hooked --count 2 --wait-setup");
    write_file(Path::new(attempts[0]["path"].as_str().unwrap()).join("feature"), "work");
    env.wait_for_state("job-1", "idle");
    env.run_successfully("workspace pick job-1 --yes");
    assert_eq!(env.run_git("ls-files"), ".gitignore\nREADME\nfeature");
}

#[test]
fn commit_with_setup_output_inside_submodule_keeps_the_gitlink() {
    let env = create_environment_with_setup("mkdir lib/lib.egg-info; touch lib/lib.egg-info/PKG-INFO lib/built");
    env.init_repo(&env.home.join("lib"));
    env.run_shell(&env.repo, "git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm Library");
    let directory = env.create_workspace("a", "--wait-setup");
    assert!(!is_dirty(&env));
    write_file(directory.join("work"), "");
    assert_eq!(commit_and_list_files(&env, &directory), ["work"]);
    write_file(directory.join("lib/built"), "mine");
    assert_eq!(commit_and_list_files(&env, &directory), ["lib", "work"]);
}
