//! Reviewer agents, and work that stops in the review column.

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_with_reviewer_merges_only_approved_commit() {
    let env = TestEnvironment::new();
    let review_script = r#"test "$INSPAN_AGENT" = card-1-review || exit 0
        id=$(git rev-parse HEAD); touch reviewer-notes
        if test -e tests; then inspan board status-update CARD-1 "approve $id"
        else inspan board status-update CARD-1 "reject $id: RUN: touch tests"; fi"#;
    write_script(env.home.join("review"), review_script);
    add_scripted_card(&env, "Reviewed", "RUN: touch code; ~/review", "");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --reviewer hooked --no-check"))
        .assert_stderr_contains("its reviewer rejected it");
    assert_eq!(env.run_git("ls-files"), "README\ncode\ntests");
    env.run_successfully("board log CARD-1").assert_stdout_contains("by card-1-review");
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn dispatch_without_reviewer_verdict_escalates_after_one_reminder() {
    let env = TestEnvironment::new();
    let script = r#"RUN: touch other; inspan board status-update CARD-1 "seen $(git rev-parse HEAD)""#;
    add_scripted_card(&env, "Ignored", script, "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --reviewer hooked --no-check"), 1, "DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "no verdict");
    assert_eq!(env.get_received_prompts("card-1-review").len(), 2);
    assert_eq!(env.run_git("ls-files"), "README");
    assert_eq!(env.list_branches(), ["card-1", "main"]);
}

#[test]
fn dispatch_with_card_reviewer_leaves_work_unmerged() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "RUN: touch work", "--reviewer human");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check"), 1, "DISPATCH_CARDS_INCOMPLETE")
        .assert_stdout_contains("`human` is to sign it off");
    assert_eq!(env.run_git("ls-files"), "README");
}

#[test]
fn dispatch_without_merge_leaves_work_in_review_and_blocks_dependent_card() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "First", "RUN: touch first", "");
    add_scripted_card(&env, "Second", "RUN: touch second", "--depends-on CARD-1");
    env.run_successfully("board dispatch --agent hooked --until-empty --yes").assert_stderr_contains("1 in review");
    assert_eq!(env.run_json("board show CARD-1")["status"], "review");
    assert_eq!(env.run_git("ls-tree --name-only card-1"), "README\nfirst");

    env.run_successfully("board done CARD-1 --force");
    env.run_successfully("board report card-1").assert_stdout_contains("handled outside dispatch, and is in done");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check"), 1, "DISPATCH_CARDS_INCOMPLETE")
        .assert_stdout_contains("is not on `main`");
    assert_eq!(env.run_git("ls-files"), "README");
}
