//! How commands treat the content of the user's settings file.

use crate::support::*;

#[test]
fn settings_with_bom_and_crlf_apply_and_unknown_keys_are_named() {
    let env = TestEnvironment::new();
    let settings =
        "\u{feff}\r\n[workspace]\r\nbranch-prefix = \"me/\"\r\nrot = 1\r\n[assistants.Mine]\r\ncomand = []\r\n";
    write_file(env.get_config_path(), settings);
    env.run_successfully("workspace new a").assert_stderr_contains("`me/a`").assert_stderr_contains("`workspace.rot`");
    env.run_failing("agent start a --agent mine", 1, "ASSISTANT_PROFILE_INVALID")
        .assert_stderr_contains("unknown field `comand`");
}

#[test]
fn settings_with_invalid_value_fail_with_line_number() {
    let env = TestEnvironment::new();
    write_file(env.get_config_path(), "[log]\nlevel = 'loud'\n");
    env.run_failing("workspace list", 1, "INVALID_CONFIG")
        .assert_stderr_contains("config.toml")
        .assert_stderr_contains("line 2");
}

#[test]
fn config_set_and_unset_with_invalid_change_leave_file_unchanged() {
    let env = TestEnvironment::new();
    let expected_content = read_file(env.get_config_path());
    for (line, error_code, expected_text) in [
        ("set assistants.mine.command mytool", "INVALID_SETTING_VALUE", "expected a list"),
        ("set assistants.mine.comand '[\"mytool\"]'", "INVALID_SETTING_VALUE", "unknown field `comand`"),
        ("unset assistants", "SETTING_NOT_SINGLE_VALUE", "`assistants`"),
        ("unset assistants.plain", "SETTING_NOT_SINGLE_VALUE", "`assistants.plain`"),
        ("unset ports.bas", "SETTING_NOT_FOUND", "did you mean `ports.base`?"),
    ] {
        env.run_failing(&format!("config {line}"), 2, error_code).assert_stderr_contains(expected_text);
    }
    assert_eq!(read_file(env.get_config_path()), expected_content);
}

#[test]
fn config_set_and_unset_with_unknown_key_in_file_succeed() {
    let env = TestEnvironment::new();
    env.append_config("[ports]\nbas = 1");
    for line in [
        "unset ports.bas",
        "unset tmux.socket",
        "set assistants.mine.title 5",
        "set assistants.mine.command '[\"sh\"]'",
    ] {
        env.run_successfully(&format!("config {line}"));
    }
    env.run_successfully("doctor").assert_stdout_contains("ok       assistant mine");
}

#[test]
fn doctor_with_amux_directory_reports_that_it_is_not_read() {
    let env = TestEnvironment::new();
    env.run_shell(&env.home, "mkdir .amux");
    env.run_successfully("doctor").assert_stdout_contains("~/.amux is not read");
}
