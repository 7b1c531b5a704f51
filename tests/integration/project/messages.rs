//! The wording of the errors about trust and ports.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn workspace_run_with_unapproved_files_matches_snapshots() {
    let env = TestEnvironment::new();
    write_file(env.repo.join("serve.sh"), "true");
    write_file(env.repo.join(".inspan/config.toml"), "scripts.run = 'sh serve.sh'");
    assert_snapshot!(env.run_inspan("workspace run main"), @"
    error: the repository's run script was skipped: .inspan/config.toml is not trusted yet
    hint: review and approve it with `inspan trust allow`
    [exit 3]
    ");

    env.run_successfully("trust allow --yes");
    write_file(env.repo.join("serve.sh"), "false");
    assert_snapshot!(env.run_inspan("workspace run main"), @"
    error: the repository's run script was skipped: serve.sh differs from the version that you approved
    hint: review and approve it with `inspan trust allow main`
    [exit 3]
    ");
}

#[test]
fn trust_show_with_invalid_config_matches_snapshot() {
    let env = TestEnvironment::new();
    write_file(env.repo.join(".inspan/config.toml"), "[scripts]\nsetup = 3\n");
    assert_snapshot!(env.run_inspan("trust show"), @"
    error: ~/shop/.inspan/config.toml is not valid: TOML parse error at line 2, column 9
      |
    2 | setup = 3
      |         ^
    expected a command, or a list of commands
    hint: correct it with `${EDITOR:-vi} ~/shop/.inspan/config.toml`
    [exit 1]
    ");
}

#[test]
fn workspace_exec_without_free_ports_matches_snapshot() {
    let env = TestEnvironment::new();
    env.append_config("[ports]\nbase = 65530");
    assert_snapshot!(env.run_inspan("workspace exec main -- true"), @"
    error: no range of 10 free ports is left from 65530 to 65535
    hint: free those of removed workspaces with `inspan ports release`, or lower `ports.base` or `ports.width`
    [exit 1]
    ");
}
