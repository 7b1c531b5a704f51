//! The wording of the errors of `inspan update`, `inspan cd`, `inspan config unset` and `--as`.

use std::env::consts::{ARCH, OS};

use insta::assert_snapshot;

use super::releases::{append_newline, configure_release_source, create_mock_release, run_executable_copy};
use crate::support::*;

#[test]
fn update_with_missing_settings_matches_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("update"), @"
    error: no release location is set
    hint: set one with `inspan config set update.location DIRECTORY_OR_URL`
    [exit 1]
    ");
    env.run_successfully("config set update.location '~/dist'");
    assert_snapshot!(env.run_inspan("update"), @"
    error: no public key is set to verify the release's signature
    hint: set it with `inspan config set update.public-key KEY`, or add `--checksum-only`
    [exit 3]
    ");
}

#[test]
fn update_with_modified_release_matches_snapshots() {
    let env = TestEnvironment::new();
    append_newline(&create_mock_release(&env));
    configure_release_source(&env);
    let run_update = || run_executable_copy(&env, "update").to_string().replace(&format!("{ARCH}-{OS}"), "<platform>");
    assert_snapshot!(run_update(), @"
    error: inspan-99.0.0-<platform>.tar.gz does not match its checksum; nothing was changed
    [exit 3]
    ");
    append_newline(&env.home.join("dist/SHA256SUMS"));
    assert_snapshot!(run_update(), @"
    error: the signature of SHA256SUMS is invalid: The signature verification failed
    hint: check `inspan config get update.public-key`
    [exit 3]
    ");
}

#[test]
fn cd_without_shell_function_matches_snapshot() {
    assert_snapshot!(TestEnvironment::new().run_inspan("cd main"), @r#"
    error: a program cannot change its shell's directory
    hint: add `eval "$(inspan shell-init bash)"` to ~/.bashrc; `inspan shell-init --help` has the other shells
    [exit 1]
    "#);
}

#[test]
fn config_unset_with_table_key_prints_error() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("config unset assistants"), @"
    error: `assistants` is not a single setting
    hint: change whole tables with `inspan config edit`
    [exit 2]
    ");
}

#[test]
fn mail_send_inside_agent_with_other_identity_prints_error() {
    let env = TestEnvironment::new();
    let mut command = env.build_inspan_command("--as human mail send api hello");
    assert_snapshot!(env.spawn_command(command.env("INSPAN_AGENT", "api")).wait_for_exit(), @"
    error: this command runs inside agent `api`, which cannot act as `human`
    hint: run it again without `--as`
    [exit 3]
    ");
}
