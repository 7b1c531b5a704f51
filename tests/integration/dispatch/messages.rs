//! The wording of dispatch's errors and warnings.

use insta::assert_snapshot;

use super::helpers::*;
use crate::support::*;

/// Returns the error and its hint, without the timestamped progress lines that precede them on stderr.
#[track_caller]
fn extract_error_text(result: &CommandResult) -> &str {
    &result.stderr[result.stderr.rfind("error: ").unwrap()..]
}

#[test]
fn dispatch_with_invalid_request_prints_error() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan(DISPATCH_COMMAND), @"
    error: `--merge` needs a check, and the project has no check script
    hint: give one with `--check COMMAND`, or merge unchecked work with `--no-check`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("board dispatch --agent plain --yes --token-budget 1M"), @"
    error: inspan cannot count the tokens of `plain`, so it cannot enforce a token budget
    hint: limit each card with `--time-limit` instead
    [exit 2]
    ");
    let commit = env.run_git("rev-parse HEAD");
    assert_snapshot!(env.run_inspan(&format!("{DISPATCH_COMMAND} --no-check --base {commit}")), @"
    error: `--merge` needs a local branch as the base, not `<commit>`
    hint: name one with `--base BRANCH`
    [exit 3]
    ");
}

#[test]
fn dispatch_with_dirty_base_and_missing_check_program_prints_warnings() {
    let env = TestEnvironment::new();
    write_file(env.repo.join("README"), "uncommitted\n");
    assert_snapshot!(env.run_inspan(&format!("{DISPATCH_COMMAND} --check 'no-such-program test' --dry-run")), @"
    warning: the primary checkout has uncommitted changes, and work that touches these files will not land: README
    hint: commit or stash them first
    warning: the check starts with `no-such-program`, which is not on your PATH
    Would dispatch 0 cards to hooked, 2 at a time, checked by `no-such-program test` and merged into main
    ");
}

#[test]
fn dispatch_with_escalated_card_prints_error() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Idle", "SAY: nothing to do", "");
    let result = env.run_inspan(&format!("{DISPATCH_COMMAND} --no-check"));
    assert_snapshot!(extract_error_text(&result), @"
    error: 1 card did not land
    hint: see the reason with `inspan board show CARD-1`; after `inspan board edit CARD-1 --untag needs:you`, dispatch tries again
    ");
}

#[test]
fn dispatch_with_job_at_trust_dialog_prints_errors() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    let result = env.run_inspan(&format!("{DISPATCH_COMMAND} --no-check --dialog-limit 1s -- --trust-dialog"));
    assert_snapshot!(extract_error_text(&result), @"
    error: an agent's trust dialog was not answered within 1s
    hint: go to it with `inspan agent next`, then run the same command again
    ");
    assert_snapshot!(env.run_inspan("workspace rename card-1 parser"), @"
    error: the dispatch job of CARD-1 is in progress in workspace `card-1`
    hint: rename it after the job has ended; `inspan board report CARD-1` shows its state
    [exit 3]
    ");
}

#[test]
fn report_for_card_without_job_prints_error() {
    assert_snapshot!(TestEnvironment::new().run_inspan("board report CARD-1"), @"
    error: CARD-1 has never been dispatched
    hint: see the plan with `inspan board dispatch --dry-run`
    [exit 1]
    ");
}
