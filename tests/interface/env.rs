use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;

#[test]
fn env_with_every_layer_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.commit_file(&environment.repo, ".inspan/config.toml", "[env]\nFROM_REPOSITORY = '1'\n");
    environment.run_successfully("trust allow --yes");
    environment.create_workspace("login", "");
    recorder.record_success("env set FROM_PROJECT=1 UNUSED=1");
    recorder.record_success("env set FROM_WORKSPACE=1 --workspace login");
    recorder.record_success("env unset UNUSED");
    recorder.record_success("env list login");
    assert_snapshot!(recorder);
}
