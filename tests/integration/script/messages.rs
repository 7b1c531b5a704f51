//! The wording of the errors and warnings about scripts and variables.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn env_set_with_special_names_matches_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("env set AMUX_PORT=1"), @"
    error: `AMUX_PORT` is reserved, as are all names that start with `AMUX_`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("env set PATH=/bin"), @"
    warning: this PATH applies only to scripts and `workspace exec`, not to agents or shells
    Set PATH for project `shop`
    ");
}

#[test]
fn script_set_with_warnings_matches_snapshots() {
    let env = TestEnvironment::new();
    write_file(env.repo.join(".inspan/config.toml"), "scripts.check = 'true'");
    assert_snapshot!(env.run_inspan("script set setup echo hello"), @"
    warning: those are 2 commands; to make them one, quote them together: 'echo hello'
    Set the setup script of project `shop`: echo && hello
    ");
    assert_snapshot!(env.run_inspan("script set check false"), @"
    warning: .inspan/config.toml also defines the check script, and takes precedence
    Set the check script of project `shop`: false
    ");
}

#[test]
fn workspace_setup_with_missing_or_failing_script_matches_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("workspace setup main"), @"
    error: workspace `main` has no setup script
    hint: set one with `inspan script set setup COMMAND`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("workspace logs main setup"), @"
    error: no setup script has run in `main`
    hint: list the scripts with `inspan script list`
    [exit 1]
    ");
    env.run_successfully("script set setup 'exit 4'");
    assert_snapshot!(env.run_inspan("workspace setup main"), @"
    error: the setup script of `main` failed with status 4
    hint: run it again with `inspan workspace setup main`, or release pending prompts with `inspan workspace setup main --skip`
    [exit 1]
    ");
}
