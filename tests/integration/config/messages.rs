//! The wording of the errors and warnings about settings.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn config_set_with_rejected_key_or_value_matches_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("config set ports.widht 5"), @"
    error: there is no setting `ports.widht`; did you mean `ports.width`?
    hint: list the settings with `inspan config show`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("config set ports.width 70000"), @"
    error: `ports.width` cannot have that value: invalid value: integer `70000`, expected a number from 1 to 65535
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("config set notify.via bell,tmux"), @r#"
    error: `notify.via` cannot have that value: invalid type: string "bell,tmux", expected a list
    hint: write a list, as in `inspan config set notify.via '["bell", "tmux"]'`
    [exit 2]
    "#);
    assert_snapshot!(env.run_inspan("config set assistants.custom.command tool"), @r#"
    error: cannot set `assistants.custom.command`: invalid type: string "tool", expected a list in `command`
    hint: write a list, as in `inspan config set assistants.custom.command '["tool"]'`
    [exit 2]
    "#);
    assert_snapshot!(env.run_inspan("config set log.level verbose"), @"
    error: `log.level` cannot have that value: unknown choice `verbose`, expected one of `off`, `error`, `warn`, `info`, `debug`, `trace`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("config set workspace.branch-prefix 'a b/'"), @"
    error: `workspace.branch-prefix` cannot have that value: no branch name can start with `a b/`
    [exit 2]
    ");
}

#[test]
fn config_set_with_privileged_port_matches_snapshot() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("config set ports.base 80"), @"
    warning: on most systems only root can listen below port 1024
    Set `ports.base` in ~/.config/inspan/config.toml
    ");
}

#[test]
fn config_set_with_malformed_file_matches_snapshot() {
    let env = TestEnvironment::new();
    write_file(env.get_config_path(), "[ports\n");
    assert_snapshot!(env.run_inspan("config set ports.width 5"), @"
    error: ~/.config/inspan/config.toml is not valid: TOML parse error at line 1, column 7
      |
    1 | [ports
      |       ^
    unclosed table, expected `]`
    hint: correct it with `inspan config edit`
    [exit 1]
    ");
}
