use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;

#[test]
fn script_with_every_layer_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.create_workspace("login", "");
    recorder.record_success("script list");
    environment.commit_file(&environment.repo, ".inspan/config.toml", "[scripts]\ncheck = 'make test'\n");
    recorder.record_success("script set setup 'make deps' 'make build'");
    recorder.record_success("script set on-done true --workspace login");
    recorder.record_success("script mode concurrent");
    recorder.record_success("script list login");
    recorder.record_success("script unset setup");
    assert_snapshot!(recorder);
}
