//! The wording of the errors about a repository's drivers and forged git files.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn workspace_commit_with_filter_driver_matches_snapshot() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, ".gitattributes", "README filter=custom\n");
    env.run_git("config filter.custom.clean cat");
    write_file(directory.join("README"), "changed");
    assert_snapshot!(env.run_inspan("workspace commit a -m x"), @"
    error: README needs the repository's filter driver `custom`, which is not approved
    hint: review and approve it with `inspan trust allow`
    [exit 3]
    ");
}

#[test]
fn workspace_merge_with_merge_driver_matches_snapshot() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitattributes", "README merge=custom\n");
    env.commit_file(&env.create_workspace("a", ""), "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    env.run_git("config merge.custom.driver true");
    assert_snapshot!(env.run_inspan("workspace merge a --yes"), @"
    error: README needs the repository's merge driver `custom`, which is not approved
    hint: review and approve it with `inspan trust allow`
    [exit 3]
    ");
}

#[test]
fn workspace_commands_with_forged_git_files_match_snapshots() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "cp -r ~/shop/.git ~/forged.git; echo \"gitdir: $HOME/forged.git\" > .git");
    let relative_directory = directory.strip_prefix(&env.home).unwrap().display().to_string();
    let output = env.run_inspan("workspace commit a -m x").to_string();
    assert_snapshot!(output.replace(&relative_directory, "<workspace>"), @"
    error: ~/<workspace> holds a repository other than that of project `shop`
    hint: move it away with `mv ~/<workspace> ~/<workspace>.other`, and try again
    [exit 3]
    ");
    write_file(env.repo.join(".git/commondir"), "../../forged.git\n");
    assert_snapshot!(env.run_inspan("workspace list"), @"
    error: ~/shop/.git/commondir points git at another repository, and git did not write it
    hint: inspect it, then delete it with `rm ~/shop/.git/commondir`
    [exit 3]
    ");
}
