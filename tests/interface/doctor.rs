use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::write_file;

#[test]
fn doctor_with_each_severity_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    // The other findings depend on the programs that are installed on the host.
    recorder.record_distinct_elements("doctor", &[], |finding| {
        ["git", "tmux", "settings", "watchdog", "orphans"].contains(&finding["check"].as_str().unwrap())
    });
    write_file(environment.get_config_path(), "[invalid");
    recorder.record_failure("doctor", 1);
    assert_snapshot!(recorder);
}
