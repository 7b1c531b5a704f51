//! `inspan update` with a local release directory.

use super::releases::{append_newline, configure_release_source, create_mock_release, run_executable_copy};
use crate::support::*;

#[track_caller]
fn assert_executable_unchanged(env: &TestEnvironment) {
    assert_eq!(env.run_shell(&env.home, &format!("cmp bin/inspan {INSPAN_EXECUTABLE}; ls -A bin")), "inspan");
}

#[test]
fn update_without_location_fails() {
    TestEnvironment::new()
        .run_failing("update", 1, "UPDATE_LOCATION_MISSING")
        .assert_stderr_contains("update.location");
}

#[test]
fn update_without_public_key_is_refused() {
    let env = TestEnvironment::new();
    env.run_successfully("config set update.location '~/dist'");
    env.run_failing("update", 3, "UPDATE_PUBLIC_KEY_MISSING").assert_stderr_contains("--checksum-only");
}

#[test]
fn update_with_check_option_reports_release_without_installing() {
    let env = TestEnvironment::new();
    create_mock_release(&env);
    configure_release_source(&env);
    run_executable_copy(&env, "update --check").assert_exit_code(0).assert_stdout_contains("99.0.0 is available");
    assert_executable_unchanged(&env);
}

#[test]
fn update_with_modified_checksum_list_is_refused() {
    let env = TestEnvironment::new();
    create_mock_release(&env);
    configure_release_source(&env);
    append_newline(&env.home.join("dist/SHA256SUMS"));
    run_executable_copy(&env, "--json update").assert_exit_code(3).assert_error_code("UPDATE_SIGNATURE_INVALID");
    assert_executable_unchanged(&env);
}

#[test]
fn update_with_modified_archive_is_refused() {
    let env = TestEnvironment::new();
    append_newline(&create_mock_release(&env));
    configure_release_source(&env);
    run_executable_copy(&env, "--json update").assert_exit_code(3).assert_error_code("UPDATE_CHECKSUM_MISMATCH");
    assert_executable_unchanged(&env);
}

#[test]
fn update_with_newer_release_replaces_executable_and_keeps_backup() {
    let env = TestEnvironment::new();
    create_mock_release(&env);
    configure_release_source(&env);
    // The command must not need a usable database.
    write_file(env.get_state_directory().join("state.db"), "nonsense");
    run_executable_copy(&env, "update").assert_exit_code(0).assert_stdout_contains("to 99.0.0");
    env.run_shell(&env.home, &format!("cmp bin/inspan.previous {INSPAN_EXECUTABLE}"));
    assert_eq!(env.run_shell(&env.home, "ls -A bin"), "inspan\ninspan.previous");
    assert_eq!(env.run_shell(&env.home, "bin/inspan"), "inspan 99.0.0");
}
