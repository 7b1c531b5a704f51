use std::net::TcpListener;

use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::wait_for;

#[test]
fn ports_with_listener_and_orphan_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    // This range is below the ephemeral ports, and differs between concurrent runs of the test.
    environment.append_config(&format!("[ports]\nbase = {}\nwidth = 1", 20_000 + std::process::id() % 5_000 * 2));
    recorder.record_success("ports list");
    environment.run_successfully("workspace open main");
    let port = recorder.record_success("ports show main")["start"].as_u64().unwrap();
    let _listener = wait_for("the reserved port", || TcpListener::bind(format!("127.0.0.1:{port}")).ok());
    recorder.record_success("ports show main");

    environment.init_repo(&environment.home.join("other"));
    environment.run_successfully("-C ../other workspace open main");
    environment.run_successfully("project remove other --yes");
    recorder.record_success("ports list");
    recorder.record_success("ports release --yes");
    recorder.record_success("ports release --yes");
    assert_snapshot!(recorder);
}
