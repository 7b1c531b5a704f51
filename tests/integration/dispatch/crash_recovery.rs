//! Each card runs once and lands once, even if a worker process is killed.

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_with_worker_killed_during_check_repeats_step() {
    let env = TestEnvironment::new();
    import_numbered_cards(&env, 1);
    // The check's parent is the worker. Run 1 is in the workspace, and run 3 in the merge queue.
    write_script(env.home.join("check"), "echo >> ~/runs; case $(wc -l < ~/runs) in 1|3) kill -9 $1;; esac");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --check '~/check $PPID'"));
    assert_eq!(read_file(env.home.join("runs")).lines().count(), 4);
    assert_each_card_landed_once(&env, 1);
}

#[test]
fn dispatch_with_worker_killed_before_agent_is_recorded_runs_card_once() {
    let mut env = TestEnvironment::new();
    import_numbered_cards(&env, 1);
    // The wrapper kills the worker after the agent has had time to reply, and before the tmux call returns.
    let tmux = env.run_shell(&env.home, "command -v tmux");
    let wrapper_script = format!(
        r#"{tmux} "$@" || exit
        case "$*" in *"internal launch"*) mkdir ~/killed || exit 0;; *) exit 0;; esac
        for _ in $(seq 40); do {tmux} capture-pane -p -t %0 | grep -q reply && break; sleep 0.1; done; kill -9 $PPID"#
    );
    write_script(env.home.join("bin/tmux"), &wrapper_script);
    env.variables.insert("PATH".into(), format!("{}/bin:{}", env.home.display(), env.variables["PATH"]));
    env.run_successfully(&format!("{DISPATCH_COMMAND} --no-check"));
    assert!(env.home.join("killed").exists());
    assert!(!is_process_running(&env.wait_for_mock_launch("card-1")["pid"]));
    assert_each_card_landed_once(&env, 1);
}

#[test]
fn dispatch_with_repeatedly_failing_workers_escalates_only_their_cards() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Kills its worker", "RUN: touch fatal", "");
    add_scripted_card(&env, "Cannot be closed", "RUN: touch other", "--reviewer human");
    add_scripted_card(&env, "Succeeds", "RUN: touch valid", "");
    // Closing CARD-2 sends mail to its reviewer.
    let trigger = "CREATE TRIGGER no_mail BEFORE INSERT ON messages BEGIN SELECT raise(ABORT, 'disk full'); END";
    env.open_project_db().execute_batch(trigger).unwrap();
    let command = format!("{DISPATCH_COMMAND} --check 'test ! -e fatal || kill -9 $PPID'");
    env.run_failing(&command, 1, "DISPATCH_CARDS_INCOMPLETE").assert_stderr_contains("1 landed");
    assert_card_escalated(&env, "CARD-1", "keeps ending");
    assert_card_escalated(&env, "CARD-2", "disk full");
    assert_eq!(env.run_git("ls-files"), "README\nvalid");
}
