use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::wait_until;

#[test]
fn watchdog_in_every_state_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("watchdog status");
    recorder.record_success("watchdog journal");
    // The agent keeps the watchdog from exiting.
    environment.create_idle_agent("login", "hooked", "");
    recorder.record_success("watchdog start");
    recorder.record_success("watchdog pause");
    recorder.record_success("watchdog status");
    recorder.record_success("watchdog resume");
    environment.run_successfully("mail send login Hello");
    let is_action = |entry: &serde_json::Value| entry["phase"] == "ACT";
    wait_until("a journal entry", || {
        environment.run_json("watchdog journal").as_array().unwrap().iter().any(is_action)
    });
    recorder.record_success("watchdog stop");
    recorder.record_distinct_elements("watchdog journal", &["id"], is_action);
    recorder.record_first_line("watchdog journal --follow", &["id", "phase", "project", "agent"]);
    assert_snapshot!(recorder);
}
