use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;

#[test]
fn events_after_workspace_removal_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("events");
    environment.create_workspace("login", "");
    environment.run_successfully("workspace remove login --yes");
    recorder.record_success("events");
    recorder.record_success("events --all --newest-first --kind workspace");
    recorder.record_first_line("events --follow", &[]);
    assert_snapshot!(recorder);
}
