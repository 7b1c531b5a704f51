use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::write_file;

#[test]
fn trust_with_every_verdict_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("trust show");
    recorder.record_success("trust allow --yes");
    write_file(environment.repo.join(".inspan/config.toml"), "[scripts]\nsetup = 'true'\n");
    recorder.record_success("trust show");
    recorder.record_success("trust allow --yes");
    recorder.record_success("trust show");
    recorder.record_success("trust list");
    write_file(environment.repo.join(".inspan/config.toml"), "[scripts]\nsetup = 'false'\n");
    recorder.record_command("trust show", 0, &["diff"]);
    recorder.record_success("trust list");
    recorder.record_success("trust revoke --yes");
    recorder.record_success("trust list");
    assert_snapshot!(recorder);
}
