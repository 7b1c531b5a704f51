use insta::assert_snapshot;

use crate::fixtures::{build_agent_command, create_environment};
use crate::recorder::Recorder;

#[test]
fn team_lifecycle_with_default_members_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.append_config("[agent]\ndefault = 'hooked'");
    recorder.record_success("team status");
    recorder.record_success("team init");
    environment.run_shell(&environment.repo, "git add -A; git commit -qm Team; inspan trust allow --yes");
    recorder.record_success("team update");
    recorder.record_success("team start");
    environment.run_successfully("agent wait lead builder reviewer");
    environment
        .spawn_command(&mut build_agent_command(&environment, "builder", "agent check-in idle Ready"))
        .wait_for_exit()
        .assert_exit_code(0);
    recorder.record_success("mail send builder 'Add the parser' --as lead --kind assignment --base main");
    recorder.record_success("team status");
    let outcome = environment
        .spawn_command(&mut build_agent_command(&environment, "lead", "--json team start"))
        .wait_for_exit()
        .assert_exit_code(0);
    recorder.record_outcome("team start  # run by the lead", &outcome, &[]);
    recorder.record_success("team note 'Name the test to run'");
    recorder.record_success("team stop");
    recorder.record_success("team stop");
    assert_snapshot!(recorder);
}
