//! `install.sh` with a release archive.

use std::path::Path;

use super::releases::{append_newline, create_mock_release, create_signed_release};
use crate::support::*;

const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run_installer(env: &TestEnvironment, options: &str) -> CommandResult {
    let line = format!("{PROJECT_ROOT}/install.sh --prefix ~/prefix {options}");
    env.spawn_command(env.build_command("sh").args(["-c", &line]).current_dir(&env.home)).wait_for_exit()
}

fn install_archive(env: &TestEnvironment, archive: &Path, options: &str) -> CommandResult {
    run_installer(env, &format!("--archive {} {options}", archive.display()))
}

#[test]
fn installer_with_valid_signature_installs_files_that_uninstall_removes() {
    let env = TestEnvironment::new();
    let archive = create_signed_release(&env, INSPAN_EXECUTABLE.as_ref());
    install_archive(&env, &archive, "--key key.pub").assert_exit_code(0);
    env.run_shell(&env.repo, "../prefix/bin/inspan workspace new a");
    assert_ne!(read_file(env.home.join("prefix/share/man/man1/inspan-workspace-new.1")), "");
    assert_eq!(
        read_file(env.home.join("prefix/share/inspan/inspan.tmux")),
        read_file(format!("{PROJECT_ROOT}/inspan.tmux"))
    );
    run_installer(&env, "--uninstall").assert_exit_code(0);
    assert_eq!(env.run_shell(&env.home, "find prefix -type f"), "");
}

#[test]
fn installer_with_missing_or_wrong_key_installs_nothing() {
    let env = TestEnvironment::new();
    let archive = create_mock_release(&env);
    env.run_shell(&env.home, "minisign -G -W -p other.pub -s other");
    install_archive(&env, &archive, "").assert_exit_code(1).assert_stderr_contains("--checksum-only");
    install_archive(&env, &archive, "--key other.pub")
        .assert_exit_code(1)
        .assert_stderr_contains("signature does not hold");
    assert!(!env.home.join("prefix").exists());
}

#[test]
fn installer_with_modified_archive_installs_nothing() {
    let env = TestEnvironment::new();
    let archive = create_mock_release(&env);
    append_newline(&archive);
    install_archive(&env, &archive, "--checksum-only")
        .assert_exit_code(1)
        .assert_stderr_contains("does not match its checksum");
    assert!(!env.home.join("prefix").exists());
}
