use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::wait_until;

#[test]
fn status_with_pending_action_items_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("status");
    environment.create_idle_agent("asking", "hooked", "");
    environment.create_idle_agent("finished", "hooked", "");
    environment.run_successfully("agent send finished Hello --wait");
    environment.run_successfully("agent send asking DIALOG:");
    wait_until("the dialog", || environment.run_inspan("agent answer asking").exit_code == 0);
    environment.run_successfully("mail send human Hello --as finished");
    environment.run_successfully("board add 'Choose a schema' --tag needs:you");
    environment.run_successfully("watchdog pause");
    recorder.record_success("status");
    recorder.record_success("");
    assert_snapshot!(recorder);
}
