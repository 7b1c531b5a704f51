//! Signed release archives, for the tests of `install.sh` and `inspan update`.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Creates a release of `executable` in `~/dist`, signed with a new key whose public part is `~/key.pub`. Returns the
/// archive's path.
pub fn create_signed_release(env: &TestEnvironment, executable: &Path) -> PathBuf {
    let release_script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release");
    env.run_shell(&env.home, "minisign -G -W -p key.pub -s key");
    env.home.join(env.run_shell(&env.home, &format!("{release_script} key dist {}", executable.display())))
}

/// Creates a signed release of a script that prints version 99.0.0, and returns the archive's path.
pub fn create_mock_release(env: &TestEnvironment) -> PathBuf {
    let executable = env.home.join("newer");
    write_script(&executable, "echo inspan 99.0.0");
    create_signed_release(env, &executable)
}

/// Sets `update.location` and `update.public-key` to those of [`create_signed_release`].
pub fn configure_release_source(env: &TestEnvironment) {
    let public_key = env.run_shell(&env.home, "tail -n 1 key.pub");
    env.run_successfully("config set update.location '~/dist'");
    env.run_successfully(&format!("config set update.public-key {public_key}"));
}

/// Changes the file at `path`, so that its checksum or signature no longer matches.
pub fn append_newline(path: &Path) {
    let mut content = std::fs::read(path).unwrap();
    content.push(b'\n');
    write_file(path, content);
}

/// Runs inspan from a copy in `~/bin`, because `update` replaces its own executable.
pub fn run_executable_copy(env: &TestEnvironment, line: &str) -> CommandResult {
    env.run_shell(&env.home, &format!("mkdir -p bin; test -e bin/inspan || cp {INSPAN_EXECUTABLE} bin/inspan"));
    env.spawn_command(env.build_command(env.home.join("bin/inspan")).args(line.split(' '))).wait_for_exit()
}
