use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;

#[test]
fn project_with_missing_repository_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("project list");
    recorder.record_success("project add");
    environment.init_repo(&environment.home.join("other"));
    recorder.record_success("project add ../other");
    std::fs::remove_dir_all(environment.home.join("other")).unwrap();
    recorder.record_success("project list");
    recorder.record_success("project remove other --yes");
    assert_snapshot!(recorder);
}
