use std::env::consts::{ARCH, OS};

use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::{INSPAN_EXECUTABLE, write_script};

#[test]
fn update_with_newer_release_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    let release_name = format!("inspan-99.0.0-{ARCH}-{OS}");
    let release_directory = environment.home.join("dist");
    write_script(release_directory.join(&release_name).join("bin/inspan"), "echo inspan 99.0.0");
    environment.run_shell(
        &release_directory,
        &format!("tar -czf {release_name}.tar.gz {release_name}; sha256sum *.tar.gz > SHA256SUMS"),
    );
    environment.run_successfully("config set update.location '~/dist'");
    // The command replaces its own executable, so it runs from a copy.
    environment.run_shell(&environment.home, &format!("mkdir bin; cp '{INSPAN_EXECUTABLE}' bin/inspan"));
    for arguments in ["update --checksum-only --check", "update --checksum-only"] {
        let mut command = environment.build_command(environment.home.join("bin/inspan"));
        let outcome = environment
            .spawn_command(command.arg("--json").args(arguments.split(' ')))
            .wait_for_exit()
            .assert_exit_code(0);
        let output = recorder.record_outcome(arguments, &outcome, &["current"]);
        assert_eq!(output["current"], env!("CARGO_PKG_VERSION"));
    }
    assert_snapshot!(recorder);
}
