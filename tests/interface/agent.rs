use insta::assert_snapshot;

use crate::fixtures::{STARTUP_KEYS, attach_transcript, build_agent_command, create_environment};
use crate::recorder::Recorder;
use crate::support::{wait_until, write_file};

#[test]
fn agent_lifecycle_with_two_agents_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_success("agent list");
    recorder.record_success("agent next");
    environment.create_workspace("login", "");
    recorder.record_command("agent start login --agent hooked", 0, STARTUP_KEYS);
    recorder.record_command("agent start login --agent hooked --name helper --no-wait", 0, STARTUP_KEYS);
    recorder.record_success("agent wait login helper");
    attach_transcript(&environment, "login");
    recorder.record_success("agent reply login");
    recorder.record_success("agent usage");
    recorder.record_success("agent usage --by workspace");
    recorder.record_success("agent usage login --by workspace");
    for arguments in ["agent check-in working Started", "agent check-in blocked 'No database'"] {
        let outcome = environment
            .spawn_command(build_agent_command(&environment, "login", arguments).arg("--json"))
            .wait_for_exit()
            .assert_exit_code(0);
        recorder.record_outcome(arguments, &outcome, &[]);
    }
    environment.run_successfully("mail send login Hello");
    recorder.record_success("agent list");
    recorder.record_command("agent capture login", 0, &["text"]);
    recorder.record_success("agent resume login");
    recorder.record_success("agent stop login helper");
    recorder.record_success("agent list --all");
    recorder.record_success("agent resume login");
    environment.wait_for_state("login", "idle");
    recorder.record_success("agent restart login --fresh");
    write_file(environment.get_config_path(), "");
    recorder.record_failure("agent resume helper", 1);

    assert_snapshot!(recorder);
}

#[test]
fn agent_send_with_each_outcome_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.create_idle_agent("first", "hooked", "");
    environment.create_idle_agent("second", "hooked", "");
    recorder.record_success("agent send first Hello");
    environment.run_successfully("agent wait first");
    recorder.record_success("agent send first 'SAY: Done' --wait");
    recorder.record_success("agent send first 'SAY: Done' --queue --wait");
    recorder.record_failure("agent send first FAIL: --wait", 1);
    recorder.record_success("agent send --all 'SAY: Done' --wait");
    recorder.record_success("agent interrupt first");

    environment.run_successfully("agent wait first");
    environment.run_successfully("agent send first 'UNTIL: never'");
    environment.wait_for_state("first", "working");
    recorder.record_success("agent send first Later --queue");
    recorder.record_command("agent queue first", 0, &["id"]);
    recorder.record_success("agent wait first --until working");
    recorder.record_command("agent queue first --clear", 0, &["id"]);
    recorder.record_success("agent interrupt first");

    environment.run_successfully("agent send first 'EXIT: 9' --queue");
    wait_until("the exit status", || environment.get_agent_row("first")["exit_status"] == 9);
    recorder.record_success("agent wait first --until exited");
    recorder.record_failure("agent send first second 'SAY: Done' --wait", 3);

    assert_snapshot!(recorder);
}

#[test]
fn agent_answer_with_open_dialog_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.create_idle_agent("login", "hooked", "");
    environment.run_successfully("agent send login DIALOG:");
    wait_until("the dialog", || environment.run_inspan("agent answer login").exit_code == 0);
    recorder.record_success("agent wait login --until waiting");
    recorder.record_success("agent next");
    recorder.record_command("agent explain login", 0, &["evidence"]);
    recorder.record_command("agent answer login", 0, &["id"]);
    recorder.record_success("agent answer login 1");

    assert_snapshot!(recorder);
}

#[test]
fn agent_explain_with_saved_screen_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    let border = "─".repeat(40);
    write_file(environment.repo.join("screen"), format!("{border}\n❯ \n{border}\n  ? for shortcuts\n"));
    recorder.record_success("agent explain --assistant claude --screen screen --cursor 2,1");
    recorder.record_command("agent explain --agent claude --screen screen", 0, &["evidence"]);

    assert_snapshot!(recorder);
}

#[test]
fn agent_assistants_with_custom_profiles_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    // Whether a built-in assistant is installed depends on the host.
    recorder.record_distinct_elements("agent assistants", &["installed"], |row| row["name"] == "claude");
    recorder.record_distinct_elements("agent assistants", &[], |row| row["name"] == "plain" || row["name"] == "hooked");
    assert_snapshot!(recorder);
}
