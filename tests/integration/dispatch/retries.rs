//! Another attempt at an escalated card continues from the previous one, and the work lands once.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_after_rework_limit_passes_check_failure_to_next_attempt() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Break", "RUN: touch bad", "");
    add_scripted_card(&env, "Wait", "RUN: touch later", "--depends-on CARD-1");
    let command = format!("{DISPATCH_COMMAND} --jobs 1 --check 'test ! -e bad'");
    env.run_inspan(&command)
        .assert_exit_code(1)
        .assert_stderr_contains("1 card not started")
        .assert_stdout_contains("CARD-1: the check failed");
    assert_card_escalated(&env, "CARD-1", "the check failed");
    assert_eq!(env.get_received_prompts("card-1").len(), 3);
    assert_eq!(env.run_git("ls-files"), "README");

    env.run_successfully("board edit CARD-1 --untag needs:you --desc 'RUN: mv bad fixed'");
    env.run_successfully(&command).assert_stderr_contains("2 landed");
    assert_eq!(env.run_git("ls-files"), "README\nfixed\nlater");
    let last_prompt = env.get_received_prompts("card-1").pop().unwrap();
    assert!(last_prompt.contains("stopped at this: the check failed"), "{last_prompt}");
    assert!(last_prompt.contains("The check `test ! -e bad` failed"), "{last_prompt}");
}

#[test]
fn dispatch_after_blocked_check_or_merge_does_not_repeat_task() {
    let env = TestEnvironment::new();
    write_file(env.repo.join("README"), "uncommitted\n");
    add_scripted_card(&env, "Edit", "RUN: echo once >> README", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --check 'no-such-program test'"), 1, "DISPATCH_CARDS_INCOMPLETE")
        .assert_stdout_contains("`no-such-program` was not found");

    let command = format!("{DISPATCH_COMMAND} --check true");
    env.run_successfully("board edit CARD-1 --untag needs:you");
    assert_eq!(list_job_states(&env), ["retry"]);
    env.run_inspan(&command).assert_exit_code(1).assert_stdout_contains("in the way");

    env.run_git("checkout .");
    env.run_successfully("board edit CARD-1 --untag needs:you");
    env.run_successfully(&command).assert_stderr_contains("1 landed");
    assert_eq!(read_file(env.repo.join("README")).matches("once").count(), 1);
    assert_eq!(env.get_received_prompts("card-1").len(), 1);
}

#[test]
fn dispatch_or_report_after_manual_merge_closes_only_completed_cards() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Reported", "RUN: echo once >> one", "");
    add_scripted_card(&env, "Dispatched", "RUN: echo once >> two", "");
    add_scripted_card(&env, "Changed", "RUN: echo once >> three", "");
    add_scripted_card(&env, "Parent", "RUN: touch parent", "--depends-on CARD-1,CARD-2");
    // These untracked files block the three merges.
    env.run_shell(&env.repo, "touch one two three");
    let command = format!("{DISPATCH_COMMAND} --no-check --jobs 3");
    env.run_failing(&command, 1, "DISPATCH_CARDS_INCOMPLETE").assert_stderr_contains("3 cards did not land");
    env.run_shell(&env.repo, "rm one two three");

    env.run_successfully("board edit CARD-3 --desc 'And more'");
    env.run_successfully("workspace merge card-1 card-3 --yes");
    env.run_successfully("board report")
        .assert_stderr_contains("Closed CARD-1")
        .assert_stdout_contains("run `inspan board done CARD-3`");
    assert_eq!(list_job_states(&env), ["landed", "needs-you", "needs-you"]);

    env.run_successfully("workspace merge card-2 --yes");
    env.run_successfully("board edit CARD-2 --untag needs:you");
    assert_eq!(
        env.run_json(&format!("{command} --dry-run"))[0],
        json!({"id": "CARD-4", "title": "Parent", "wave": 1, "note": ""})
    );
    env.run_successfully(&command).assert_stderr_contains("CARD-2 landed: its work was merged by hand");
    assert_eq!(list_job_states(&env), ["landed", "landed", "needs-you", "landed"]);
    assert_eq!(read_file(env.repo.join("two")), "once\n");
    let card = env.run_json("board show CARD-1");
    assert_eq!(json!([card["status"], card["tags"]]), json!(["done", []]));
}

#[test]
fn dispatch_after_answered_dialog_does_not_prompt_again() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Ask", "DIALOG:\nRUN: echo once >> work", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check --dialog-limit 200ms"), 1, "DISPATCH_CARDS_INCOMPLETE");
    env.run_successfully("agent answer card-1 1");
    env.wait_for_state("card-1", "idle");
    env.run_successfully("board edit CARD-1 --untag needs:you");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --no-check --dialog-limit 5s"));
    assert_eq!(read_file(env.repo.join("work")), "once\n");
    assert_eq!(env.get_received_prompts("card-1").len(), 1);
}

#[test]
fn dispatch_after_manual_merge_of_uncommittable_work_counts_it_as_changes() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "RUN: git init -q sub; cd sub; touch a; git add a; git commit -qm a", "");
    let command = format!("{DISPATCH_COMMAND} --check true");
    env.run_failing(&command, 1, "DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "none of its files would be committed");

    env.run_shell(&env.repo, "rm -rf $(inspan workspace path card-1)/sub/.git");
    env.run_successfully("workspace commit card-1 -m Work");
    env.run_successfully("workspace merge card-1 --yes");
    env.run_successfully("board edit CARD-1 --untag needs:you --desc 'SAY: done already'");
    env.run_successfully(&command);
    assert_eq!(list_job_states(&env), ["landed"]);
    assert_eq!(env.run_git("ls-files"), "README\nsub/a");
    assert_eq!(env.get_list_row("agent usage --by card", "CARD-1")["workspace"], "card-1");
}

#[test]
fn dispatch_after_workspace_rename_continues_in_renamed_workspace() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "UNTIL: go\nRUN: touch half; inspan board edit CARD-1 --tag needs:you", "");
    let command = format!("{DISPATCH_COMMAND} --no-check");
    let dispatch = env.spawn_inspan(&format!("--json {command}"));
    wait_for_job_states(&env, &["working"]);
    env.run_failing("workspace rename card-1 parser", 3, "DISPATCH_WORKSPACE_IN_USE").assert_stderr_contains("CARD-1");
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");

    env.run_successfully("workspace rename card-1 parser --branch");
    env.run_successfully("board edit CARD-1 --untag needs:you --desc 'RUN: mv half whole'");
    env.run_successfully(&command);
    assert_eq!(env.run_git("ls-files"), "README\nwhole");
    assert_eq!(env.list_branches(), ["main"]);
}
