//! The on-done and archive scripts.

use crate::support::*;

const MAX_CONCURRENT_ON_DONE_RUNS: usize = 8;

#[test]
fn on_done_at_run_limit_is_skipped_and_removal_terminates_runs() {
    let env = TestEnvironment::new();
    let config = r#"{"on-done": "echo $$ $AMUX_SESSION $INSPAN_DONE_AGENT >> ~/done; exec sleep 600"}"#;
    env.commit_file(&env.repo, ".amux/workspaces.json", config);
    env.run_successfully("trust allow --yes");
    env.create_workspace("a", "");
    env.run_successfully("agent start a --agent hooked --name bob");
    env.wait_for_badge("bob", "idle");
    for run_count in 1..=MAX_CONCURRENT_ON_DONE_RUNS {
        env.run_successfully("agent send bob hello --wait");
        wait_until("the on-done script", || wait_for_line(&env, "done").lines().count() == run_count);
    }

    env.run_successfully("agent send bob hello --wait");
    let skip_event = wait_for("the skipped script", || {
        let events = env.run_json("events");
        events.as_array().unwrap().iter().find(|event| event["kind"] == "workspace.script-skipped").cloned()
    });
    assert_eq!(skip_event["detail"], "on-done: 8 on-done scripts are running in `a` already");

    let expected_suffix = format!(" {} bob", env.run_successfully("workspace open a").stdout.trim());
    env.run_successfully("workspace remove a --yes");
    let lines = read_file(env.home.join("done"));
    assert_eq!(lines.lines().count(), MAX_CONCURRENT_ON_DONE_RUNS);
    for line in lines.lines() {
        let pid = line.strip_suffix(&expected_suffix).unwrap();
        assert!(!is_process_running(pid));
    }
}

#[test]
fn workspace_remove_interrupted_during_archive_keeps_workspace() {
    let env = TestEnvironment::new();
    env.run_successfully("script set archive 'echo $$ > ~/archive; exec sleep 600'");
    let directory = env.create_workspace("a", "");
    let removal = env.spawn_inspan("workspace remove a --yes");
    let archive_pid = wait_for_line(&env, "archive");

    env.send_signal("INT", removal.child.id());
    removal.wait_for_exit().assert_exit_code(130);
    assert_eq!(env.get_list_row("workspace list", "a")["state"], "live");
    assert!(directory.exists());
    assert!(!is_process_running(archive_pid));
}
