//! The verbs of `inspan config`.

use crate::support::*;

fn create_environment_with_config(contents: impl AsRef<[u8]>) -> TestEnvironment {
    let env = TestEnvironment::new();
    write_file(env.get_config_path(), contents);
    env
}

#[test]
fn config_set_with_commented_file_preserves_comments() {
    let env = create_environment_with_config("\u{feff}# header\r\n[ports]\r\nbase = 7000 # reason\r\n");
    env.run_successfully("config set ports.base 8000");
    env.run_successfully("config set workspace.branch-prefix 123");
    let expected = "# header\n[ports]\nbase = 8000 # reason\n\n[workspace]\nbranch-prefix = \"123\"\n";
    assert_eq!(read_file(env.get_config_path()), expected);
    env.run_successfully("config show").assert_stdout_contains("ports.base = 8000");
}

#[test]
fn config_set_with_uppercase_log_level_reads_back_lowercase() {
    let env = TestEnvironment::new();
    env.run_successfully("config set log.level DEBUG");
    assert_eq!(env.run_json("config get log.level"), "debug");
}

#[test]
fn config_set_with_invalid_key_or_value_leaves_file_unchanged() {
    let env = TestEnvironment::new();
    let original_contents = read_file(env.get_config_path());
    env.run_failing("config set ports.widht 5", 2, "SETTING_NOT_FOUND");
    for arguments in [
        "ports.width 0",
        "ports.width 70000",
        "ports.width many",
        "ports.base 70000",
        "notify.via bell,tmux",
        "log.level verbose",
        "workspace.branch-prefix 'a b/'",
    ] {
        env.run_failing(&format!("config set {arguments}"), 2, "INVALID_SETTING_VALUE");
    }
    assert_eq!(read_file(env.get_config_path()), original_contents);
}

#[test]
fn config_set_with_unreadable_file_leaves_file_unchanged() {
    let env = TestEnvironment::new();
    for (contents, error_code) in [(&b"[ports\n"[..], "INVALID_CONFIG"), (b"# caf\xe9\n", "INVALID_TEXT_ENCODING")] {
        write_file(env.get_config_path(), contents);
        env.run_failing("config set ports.width 5", 1, error_code).assert_stderr_contains("config.toml is not");
        assert_eq!(std::fs::read(env.get_config_path()).unwrap(), contents);
    }
}

#[test]
fn config_get_with_unset_key_prints_default() {
    let env = create_environment_with_config("[ports]\nbase = 8000\n");
    assert_eq!(env.run_successfully("config get ports.width").stdout, "10\n");
    env.run_successfully("config get workspace.root").assert_stdout_contains("/.local/share/inspan/workspaces");
}

#[test]
fn config_unset_with_last_key_of_table_removes_table() {
    let remaining_contents = "# header\n\n[workspace]\nbranch-prefix = \"123\"\n";
    let env = create_environment_with_config(
        "# header\n[ports]\nbase = 8000 # reason\n\n[workspace]\nbranch-prefix = \"123\"\n",
    );
    env.run_successfully("config unset ports.base");
    assert_eq!(env.run_json("config get ports.base"), 6200);
    assert_eq!(read_file(env.get_config_path()), remaining_contents);

    env.run_successfully("config set ports.base 8000");
    env.run_successfully("config unset ports.base");
    env.run_successfully("config unset workspace.branch-prefix");
    assert_eq!(read_file(env.get_config_path()), "# header\n");
}

#[test]
fn config_unset_with_comment_above_key_preserves_comment() {
    let env = create_environment_with_config("[ports]\n# About this machine\nbase = 7000 # reason\nwidth = 5\n");
    env.run_successfully("config unset ports.base");
    assert_eq!(read_file(env.get_config_path()), "[ports]\n# About this machine\nwidth = 5\n");
}

#[test]
fn workspace_list_with_malformed_config_suggests_config_edit() {
    let env = create_environment_with_config("[ports");
    env.run_failing("workspace list", 1, "INVALID_CONFIG").assert_stderr_contains("`inspan config edit`");
}

#[test]
fn config_path_with_unreadable_file_succeeds() {
    let env = create_environment_with_config(b"# caf\xe9\n");
    env.run_successfully("config path").assert_stdout_contains("config.toml");
}

#[test]
fn config_edit_with_unreadable_file_validates_edited_file() {
    let env = create_environment_with_config(b"# caf\xe9\n");
    env.spawn_command(env.build_inspan_command("config edit").env("EDITOR", "echo 'prots.base = 1' >"))
        .wait_for_exit()
        .assert_exit_code(0)
        .assert_stderr_contains("did you mean `ports`?");
}
