//! The findings of `inspan doctor`.

use crate::support::*;

#[test]
fn doctor_with_working_installation_reports_no_warning() {
    let env = TestEnvironment::new();
    env.append_config("[agent]\ndefault = \"hooked\"");
    let result = env.run_successfully("doctor").assert_stdout_contains("ok       git: git version");
    assert!(!result.stdout.contains("warning"), "{result}");
}

#[test]
fn doctor_with_several_warnings_prints_each_fix_and_succeeds() {
    let env = TestEnvironment::new();
    std::fs::remove_dir_all(env.create_workspace("a", "")).unwrap();
    env.run_tmux("set -g set-clipboard on");
    env.run_successfully("watchdog stop");
    env.run_successfully("doctor")
        .assert_stdout_contains("set -g set-clipboard external")
        .assert_stdout_contains("inspan plugin load")
        .assert_stdout_contains("\n         fix: run `inspan watchdog start`")
        .assert_stdout_contains("workspace restore a");
}

#[test]
fn doctor_with_unknown_default_assistant_names_it() {
    let env = TestEnvironment::new();
    env.run_successfully("config set agent.default cluade").assert_stderr_contains("did you mean `claude`?");
    env.run_successfully("doctor").assert_stdout_contains("`agent.default`: no assistant is named `cluade`");
}

#[test]
fn workspace_new_with_unknown_default_assistant_suggests_setting() {
    let env = TestEnvironment::new();
    env.append_config("[agent]\ndefault = \"cluade\"");
    env.run_failing("workspace new b --prompt hi", 1, "ASSISTANT_NOT_FOUND")
        .assert_stderr_contains("inspan config set agent.default");
}

#[test]
fn doctor_with_corrupt_project_database_fails() {
    let env = TestEnvironment::new();
    env.run_successfully("board list");
    env.run_shell(&get_store_directory(&env), "rm -f project.db-*; echo nonsense > project.db");
    env.run_inspan("doctor")
        .assert_exit_code(1)
        .assert_stdout_contains("error    project shop")
        .assert_stdout_contains("is damaged");
}

#[test]
fn doctor_with_corrupt_state_database_reports_it_as_finding() {
    let env = TestEnvironment::new();
    write_file(env.get_state_directory().join("state.db"), "nonsense");
    env.run_failing("doctor", 1, "DOCTOR_CHECK_FAILED").assert_stdout_contains("state.db");
}
