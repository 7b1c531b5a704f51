//! The verification of assignments and handoffs against git, and the checkout of a review.

use crate::support::*;
use crate::team::helpers::*;

#[test]
fn mail_send_assignment_with_invalid_commits_fails() {
    let env = create_team_environment();
    start_team(&env);
    for (options, exit_code, error_code) in [
        ("", 2, "TEAM_ASSIGNMENT_COMMITS_INVALID"),
        ("--base main --head main", 2, "TEAM_ASSIGNMENT_COMMITS_INVALID"),
        ("--base main~", 3, "TEAM_BUILDER_NOT_AT_BASE"),
        (&format!("--base {}", "1".repeat(40)), 1, "TEAM_COMMIT_NOT_FOUND"),
    ] {
        assign_builder(&env, options).assert_exit_code(exit_code).assert_error_code(error_code);
    }
    assign_review(&env, "main~").assert_exit_code(3).assert_error_code("TEAM_BASE_NOT_ANCESTOR");
}

#[test]
fn mail_send_assignment_after_squash_and_sync_is_accepted() {
    let env = create_team_environment();
    let WorkerDirectories { builder, .. } = start_team(&env);
    env.commit_file(&builder, "cart", "1");
    env.commit_file(&builder, "cart", "2");
    env.run_successfully("workspace merge team-builder --squash --yes");
    assign_builder(&env, "--base main").assert_exit_code(3).assert_error_code("TEAM_BUILDER_NOT_AT_BASE");
    env.run_successfully("workspace sync team-builder");
    assign_builder(&env, "--base main").assert_exit_code(0);
}

#[test]
fn mail_send_assignment_to_busy_worker_is_refused() {
    let env = create_team_environment();
    start_team(&env);
    env.run_successfully("agent send builder 'UNTIL: resume'");
    assign_builder(&env, "--base main").assert_exit_code(3).assert_error_code("TEAM_WORKER_NOT_IDLE");
    env.resume_mock("resume");
    env.wait_for_state("builder", "idle");
    assign_builder(&env, "--base main").assert_exit_code(0);
    assign_builder(&env, "--base main").assert_exit_code(3).assert_error_code("TEAM_ASSIGNMENT_UNREAD");
}

#[test]
fn mail_send_handoff_from_builder_must_match_assignment_and_worktree() {
    let env = create_team_environment();
    let WorkerDirectories { builder, .. } = start_team(&env);
    assign_builder(&env, "--base main").assert_exit_code(0);
    write_file(builder.join("cart"), "1");
    send_handoff(&env, "builder", "")
        .assert_exit_code(3)
        .assert_error_code("TEAM_WORKTREE_DIRTY")
        .assert_stderr_contains(": cart");
    let first_commit = env.commit_file(&builder, "cart", "1");
    let head = env.commit_file(&builder, "cart", "2");
    send_handoff(&env, "builder", "--base main~")
        .assert_exit_code(3)
        .assert_error_code("TEAM_HANDOFF_ASSIGNMENT_MISMATCH");
    send_handoff(&env, "builder", &format!("--head {first_commit}"))
        .assert_exit_code(3)
        .assert_error_code("TEAM_HANDOFF_WORKTREE_MISMATCH");
    send_handoff(&env, "builder", "")
        .assert_exit_code(0)
        .assert_stdout_contains(&head)
        .assert_stdout_contains(&env.run_git("rev-parse main"));
}

#[test]
fn mail_send_review_with_reviewer_changes_preserves_them() {
    let env = create_team_environment();
    let WorkerDirectories { builder, reviewer } = start_team(&env);
    let get_reviewer_head = || env.run_git_in(&reviewer, ["rev-parse", "HEAD"]);
    let head = env.commit_file(&builder, "cart", "1");
    write_file(reviewer.join("README"), "edited");
    assign_review(&env, &head)
        .assert_exit_code(3)
        .assert_error_code("TEAM_WORKTREE_DIRTY")
        .assert_stderr_contains("README");
    let reviewer_commit = env.commit_file(&reviewer, "README", "edited");
    assign_review(&env, &head).assert_exit_code(3).assert_error_code("TEAM_REVIEWER_HAS_UNREFERENCED_COMMITS");
    assert_eq!(get_reviewer_head(), reviewer_commit);
    env.run_git(&format!("branch kept {reviewer_commit}"));
    assign_review(&env, &head).assert_exit_code(0);
    assert_eq!(get_reviewer_head(), head);
}

#[test]
fn mail_send_review_with_valid_message_moves_reviewer_to_head() {
    let env = create_team_environment();
    let WorkerDirectories { builder, reviewer } = start_team(&env);
    let first_commit = env.commit_file(&builder, "cart", "1");
    let head = env.commit_file(&builder, "cart", "2");
    env.run_failing(
        "--as lead mail send reviewer ' ' --kind assignment --base main --head team-builder",
        2,
        "MAIL_BODY_EMPTY",
    );
    assert!(!reviewer.join("cart").exists());
    assign_review(&env, &head).assert_exit_code(0);
    assert_eq!(env.run_git_in(&reviewer, ["rev-parse", "HEAD"]), head);
    assert_eq!(read_file(reviewer.join("cart")), "2");
    send_handoff(&env, "reviewer", &format!("--head {first_commit}"))
        .assert_exit_code(3)
        .assert_error_code("TEAM_HANDOFF_ASSIGNMENT_MISMATCH");
    send_handoff(&env, "reviewer", "").assert_exit_code(0);
    // The reviewed commit is not the reviewer's own work, even after no branch contains it.
    env.run_git_in(&builder, ["commit", "--amend", "-qm", "Again"]);
    assign_review(&env, "team-builder").assert_exit_code(0);
}

#[test]
fn mail_send_review_with_unpushed_submodule_commits_copies_them() {
    let env = create_team_environment();
    let WorkerDirectories { builder, reviewer } = start_team(&env);
    env.init_repo(&env.home.join("inner"));
    env.init_repo(&env.home.join("lib"));
    let git = "git -c protocol.file.allow=always";
    env.run_shell(&env.home.join("lib"), &format!("{git} submodule add -q ~/inner inner; git commit -qm Inner"));
    env.run_shell(
        &builder,
        &format!("{git} submodule add -q ~/lib vendor/lib; {git} submodule update -q --init --recursive"),
    );
    for content in ["first", "second"] {
        env.commit_file(&builder.join("vendor/lib"), "code", content);
        env.run_shell(&builder, "git commit -qam Lib");
        assign_review(&env, "team-builder").assert_exit_code(0);
        assert_eq!(read_file(reviewer.join("vendor/lib/code")), content);
    }

    // A submodule commit that no checkout has causes a rollback.
    let valid_head = env.run_git("rev-parse team-builder");
    let missing_commit = "1".repeat(40);
    env.run_shell(
        &builder,
        &format!("git update-index --cacheinfo 160000,{missing_commit},vendor/lib; git commit -qm Lost"),
    );
    assign_review(&env, "team-builder")
        .assert_exit_code(1)
        .assert_error_code("TEAM_SUBMODULE_COMMIT_NOT_FOUND")
        .assert_stderr_contains("no checkout has commit 1111111111 of submodule vendor/lib");
    assert_eq!(env.get_list_row("team status", "reviewer")["commit"], valid_head);

    // Removing and adding the submodule both leave a clean worktree.
    for (head, has_submodule) in [("main", false), (&valid_head, true)] {
        assign_review(&env, head).assert_exit_code(0);
        assert_eq!(reviewer.join("vendor/lib/inner/README").exists(), has_submodule);
        assert_eq!(env.run_git_in(&reviewer, ["status", "--porcelain"]), "");
    }
    env.run_shell(&reviewer, "git -C vendor/lib fsck");
}
