//! The wording of the errors of merges, syncs and picks. The other tests assert error codes.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn merge_with_unmergeable_source_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    write_file(workspace_path.join("README"), "theirs");
    assert_snapshot!(env.run_inspan("workspace merge a --yes"), @"
    error: workspace `a` has no commits to merge, but it has 1 changed file
    hint: commit first with `inspan workspace commit a -m MESSAGE`
    [exit 3]
    ");
    env.commit_file(&workspace_path, "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    assert_snapshot!(env.run_inspan("workspace merge a --yes"), @"
    error: `a` conflicts with `main` in README; nothing was merged
    hint: resolve it in the workspace with `inspan workspace sync a --keep-conflicts`, then merge again
    [exit 3]
    ");

    env.add_origin();
    env.run_git("push -q origin main:release");
    env.create_workspace("release", "--base origin/release");
    assert_snapshot!(env.run_inspan("workspace merge release --yes"), @"
    error: workspace `release` is on `release`, which is also its merge target
    hint: publish its commits with `inspan workspace push release`
    [exit 3]
    ");
}

#[test]
fn merge_with_unavailable_target_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    write_file(env.repo.join("new"), "untracked");
    assert_snapshot!(env.run_inspan("workspace merge a --yes"), @"
    error: uncommitted files in ~/shop are in the way of the merge: new
    hint: commit, stash or move them, then run `inspan workspace merge a` again
    [exit 3]
    ");
    env.run_git("branch -q unmerged a");
    env.create_workspace("b", "--base unmerged");
    env.run_git("branch -q -D unmerged");
    assert_snapshot!(env.run_inspan("workspace merge b --yes"), @"
    error: there is no local branch `unmerged` to merge into
    hint: choose another base with `inspan workspace sync b --onto BRANCH`
    [exit 3]
    ");
}

#[test]
fn merge_check_with_mixed_results_prints_each_result_and_summary() {
    let env = TestEnvironment::new();
    assert_snapshot!(super::queue::merge_four_with_two_failures(&env), @"
    Checking `a` on top of `main`
    Merged `a` (1 commit) into `main` as <commit>
    Checking `b` on top of `main`
    both are here
    error: `b` was not merged: on top of `main`, the check failed with status 7 (mailed to `b`)
    hint: read the output with `inspan workspace logs b check`, and update the workspace with `inspan workspace sync b`
    Checking `c` on top of `main`
    error: `c` conflicts with `main` in one; nothing was merged (mailed to `c`)
    hint: resolve it in the workspace with `inspan workspace sync c --keep-conflicts`, then merge again
    Checking `d` on top of `main`
    Merged `d` (1 commit) into `main` as <commit>
    error: merged 2 of 4, but not `b`, `c`
    [exit 1]
    ");
}

#[test]
fn merge_check_with_timeout_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    let result = env.run_inspan("workspace merge a --check 'sleep 600' --timeout 200ms --yes");
    let error_start = result.stderr.find("error:").unwrap();
    assert_snapshot!(&result.stderr[error_start..], @"
    error: `a` was not merged: on top of `main`, the check ran out of time
    hint: read the output with `inspan workspace logs a check`
    ");
}

#[test]
fn merge_check_with_removed_workspace_prints_reason() {
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nmax-checks = 1");
    let slot_holder = super::queue::hold_check_slot(&env);
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    let merge = env.spawn_inspan("workspace merge a --check true --yes");
    super::queue::wait_for_queued_check(&env, "a");
    env.run_successfully("workspace remove a --force --yes");
    assert_snapshot!(merge.wait_for_exit().stderr.lines().last().unwrap(), @"error: `a` was shelved or removed during its check; nothing was merged");
    super::queue::release_check(&env);
    slot_holder.wait_for_exit().assert_exit_code(0);
}

#[test]
fn undo_with_irreversible_merge_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    env.add_origin();
    env.commit_file(&env.create_workspace("a", ""), "new", "x");
    assert_snapshot!(env.run_inspan("workspace merge --undo a --yes"), @"
    error: there is no merge of `a` to undo
    [exit 1]
    ");
    env.run_successfully("workspace merge a --yes");
    env.run_git("push -q origin main");
    assert_snapshot!(env.run_inspan("workspace merge --undo --yes"), @"
    error: the merge of `a` cannot be undone: it has been pushed
    hint: find it with `git log <commit>..<commit>`, and reverse it with `git revert`
    [exit 3]
    ");
    env.commit_file(&env.repo, "later", "x");
    assert_snapshot!(env.run_inspan("workspace merge --undo --yes"), @"
    error: the merge of `a` cannot be undone: `main` has moved since
    hint: find it with `git log <commit>..<commit>`, and reverse it with `git revert`
    [exit 3]
    ");
}

#[test]
fn sync_with_conflict_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("a", ""), "README", "theirs");
    env.create_workspace("b", "");
    env.commit_file(&env.repo, "README", "ours");
    assert_snapshot!(env.run_inspan("workspace sync a b"), @"
    error: `a` conflicts with `main` in README; the workspace is unchanged
    hint: add `--keep-conflicts` to resolve them there
    Brought `main` into `b`, which is now at <commit>
    error: synced 1 of 2, but not `a`
    [exit 3]
    ");
    assert_snapshot!(redact_workspace_directory(&env, env.run_inspan("workspace sync a --keep-conflicts")), @"
    error: `a` conflicts with `main` in README
    hint: resolve and add the files, then run `git -C <workspace> merge --continue`; or `git -C <workspace> merge --abort`
    [exit 3]
    ");
}

#[test]
fn sync_rebase_with_edited_merge_commit_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    super::sync::create_workspace_with_edited_merge_commit(&env, "a");
    assert_snapshot!(env.run_inspan("workspace sync a --rebase"), @"
    error: a rebase of `a` would drop what its merge commits changed in fixup
    hint: omit `--rebase`
    [exit 3]
    ");
}

#[test]
fn new_attempts_with_invalid_request_prints_reason() {
    let env = TestEnvironment::new();
    env.run_git("branch job-2");
    assert_snapshot!(env.run_inspan("workspace new job --agent plain --count 2"), @"
    error: a workspace or branch `job-2` already exists; no attempt was started
    hint: choose a name that is not in `inspan workspace list` or `git branch`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("workspace new job --agent plain --count 33"), @"
    error: 33 attempts were requested, and the limit is 32
    [exit 2]
    ");
}

#[test]
fn pick_with_invalid_winner_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    env.create_workspace("solo", "");
    assert_snapshot!(env.run_inspan("workspace pick solo --yes"), @"
    error: workspace `solo` is not one of several attempts
    hint: merge it with `inspan workspace merge solo`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("workspace compare solo"), @"
    error: no group of attempts is named `solo`
    hint: start one with `inspan workspace new NAME --count 2 --prompt TEXT`
    [exit 1]
    ");
    env.run_successfully("workspace new job --agent hooked --count 2");
    env.wait_for_state("job-1", "idle");
    assert_snapshot!(env.run_inspan("workspace pick job --yes"), @"
    error: `job` has several attempts; name the winner: job-1, job-2
    hint: compare them with `inspan workspace compare job`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("workspace pick job-1 --yes"), @"
    error: `job-1` has nothing that `main` lacks; nothing was shelved
    hint: compare the attempts with `inspan workspace compare job`
    [exit 3]
    ");
    env.run_successfully("agent send job-1 'UNTIL: go'");
    env.wait_for_state("job-1", "working");
    assert_snapshot!(env.run_inspan("workspace pick job-1 --yes"), @"
    error: agent `job-1` is working, so its work may be incomplete
    hint: run `inspan agent wait job-1` or `inspan agent stop job-1` first
    [exit 3]
    ");
}

/// Formats `result` with each workspace's path replaced by `<workspace>`.
fn redact_workspace_directory(env: &TestEnvironment, result: CommandResult) -> String {
    let mut text = result.to_string();
    for path in list_field_values(env, "workspace list", "path").iter().skip(1) {
        text = text.replace(&path.replace(env.home.to_str().unwrap(), "~"), "<workspace>");
    }
    text
}

#[test]
fn merge_with_rebase_in_progress_prints_reason_and_hint() {
    let env = TestEnvironment::new();
    let workspace_path = env.create_workspace("a", "");
    env.commit_file(&workspace_path, "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    env.run_shell(&workspace_path, "git rebase main || true");
    assert_snapshot!(redact_workspace_directory(&env, env.run_inspan("workspace merge a --yes")), @"
    error: workspace `a` is in the middle of a `git rebase`
    hint: finish it, or give it up with `git -C <workspace> rebase --abort`
    [exit 3]
    ");
}

#[test]
fn workspace_job_with_unknown_project_prints_reason() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("workspace-job sweep t00000000"), @"
    error: the project was removed (id t00000000)
    [exit 1]
    ");
}
