//! Pins the wording of the errors that need a repository or an agent, and of a failed gate on the command line.

use insta::assert_snapshot;

use super::*;

#[test]
fn board_move_with_unacknowledged_item_matches_snapshots() {
    let env = TestEnvironment::new();
    add_card(&env, "a");
    assert_snapshot!(env.run_inspan("board doing card-1 --checked 1"), @r"
    error: CARD-1 has not passed the `doing` gate (built in for code cards):
      0 [ ] The scope is clear
      1 [x] It has an owner
    hint: if all of that is true, run `inspan board doing CARD-1 --ack`
    [exit 3]
    ");
    env.run_successfully("board gates card-1 --status done --item Signed");
    assert_snapshot!(env.run_inspan("board done card-1"), @r"
    error: CARD-1 has not passed the `done` gate (set on this card):
      0 [ ] Signed
    hint: if all of that is true, run `inspan board done CARD-1 --ack`
    [exit 3]
    ");
}

#[test]
fn board_errors_with_agent_workspace_match_snapshots() {
    let (env, worktree) = create_environment_with_started_card();
    env.commit_file(&worktree, "work", "");
    assert_snapshot!(env.run_inspan("board done api-1 --checked 0,1"), @r"
    error: API-1 has not passed the `done` gate (built in for code cards on a branch of their own):
      0 [ ] merged (evidence): <commit> is not on `main`; merge it with `inspan workspace merge api`
      1 [x] Tests and lint pass
    hint: once the evidence holds, run `inspan board done API-1 --ack`; `--force` skips the gate, and is logged
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("board status-request api-1"), @r"
    error: `api` is stopped, so the request was not sent
    hint: resume it with `inspan agent resume api`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("board check api-1 --command 'echo bad; exit 7'"), @r"
    bad
    error: the check of API-1 failed on <commit>, with exit status 7
    hint: commit a fix, then run `inspan board check API-1` again
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("board check api-1 --command 'echo more >> work'"), @r"
    error: the check changed tracked files (work), so its result does not apply to the commit
    hint: commit those changes in the workspace, then run `inspan board check API-1` again
    [exit 3]
    ");
    write_file(worktree.join("work"), "uncommitted");
    assert_snapshot!(env.run_inspan("board check api-1 --command true"), @r"
    error: workspace `api` has uncommitted changes, and a check applies to one commit
    hint: commit them with `inspan workspace commit api -m MESSAGE`
    [exit 3]
    ");
}
