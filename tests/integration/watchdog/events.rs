//! `inspan events`.

use crate::support::*;

#[test]
fn events_after_agent_lifecycle_lists_kinds_in_order() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a hello --wait");
    env.wait_for_badge("a", "done");
    wait_until("the `agent.done` event", || env.list_event_kinds("a").contains(&"agent.done".into()));
    env.run_successfully("workspace remove a --yes");
    let mut kinds = env.list_event_kinds("a");
    // Whether and when these are recorded depends on the timing of the watchdog's polls.
    kinds.retain(|kind| !["agent.idle", "agent.working", "agent.exited", "prompt.delivered"].contains(&kind.as_str()));
    assert_eq!(kinds, ["workspace.created", "agent.started", "agent.done", "agent.stopped", "workspace.removed"]);
}

#[test]
fn events_with_follow_prints_new_events_until_reader_exits() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    let script = "inspan events --follow --json --kind workspace | head -n 2 > ../followed";
    let follower = env.spawn_command(env.build_command("sh").args(["-c", script]));
    env.run_successfully("workspace remove a --yes");
    follower.wait_for_exit().assert_exit_code(0);
    assert!(read_file(env.home.join("followed")).lines().nth(1).unwrap().contains(r#""kind":"workspace.removed""#));
}

#[test]
fn events_with_line_count_prints_only_newest() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("workspace remove a --yes");
    let result = env.run_successfully("events -n 1 --kind workspace").assert_stdout_contains("workspace.removed");
    assert_eq!(result.stdout.lines().count(), 1);
}
