//! The wording of the messages of `watchdog` and `events`.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn watchdog_verbs_without_running_watchdog_match_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_successfully("watchdog status"), @"not running; the next agent starts it");
    assert_snapshot!(
        env.run_successfully("watchdog stop"),
        @"The watchdog was not running; it remains stopped until `inspan watchdog start`"
    );
    assert_snapshot!(
        env.run_successfully("watchdog pause"),
        @"Automatic prompts are paused, until `inspan watchdog resume`"
    );
    assert_snapshot!(
        env.run_successfully("watchdog status"),
        @"stopped, until `inspan watchdog start`; automatic prompts are paused, until `inspan watchdog resume`"
    );
    assert_snapshot!(
        env.run_successfully("watchdog resume"),
        @"The pause has ended, but the watchdog is stopped: no agent is woken until `inspan watchdog start`"
    );
}

#[test]
fn empty_logs_match_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_successfully("watchdog journal"), @"The journal is empty");
    assert_snapshot!(env.run_successfully("events --kind agent"), @"No events");
}
