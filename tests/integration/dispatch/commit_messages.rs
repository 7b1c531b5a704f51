//! `board dispatch --commit-message`.

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_with_commit_message_uses_it_for_work_sync_and_merge() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Edit it", "UNTIL: go\nRUN: echo ours > README", "--type chore");
    write_script(env.home.join("resolve"), "sed -i '/^[<=>]/d' README");
    let options = "--no-check --commit-message '{type}: {title} [{id}]' -- --each-turn 'RUN: ~/resolve'";
    let dispatch = env.spawn_inspan(&format!("{DISPATCH_COMMAND} {options}"));
    wait_for_job_states(&env, &["working"]);
    let base = env.commit_file(&env.repo, "README", "theirs\n");
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(0);
    let messages = env.run_git(&format!("log --format=%B {base}..main"));
    assert_eq!(messages.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>(), ["chore: Edit it [CARD-1]"; 3]);
}

#[test]
fn dispatch_with_unknown_placeholder_fails() {
    let env = TestEnvironment::new();
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check --commit-message '{{name}}'"), 2, "INVALID_ARGUMENT");
}
