//! `board dispatch --pr` with cards that are not stacked.

use serde_json::json;

use super::forge_helpers::*;
use super::helpers::*;
use crate::support::GiteaUser::{Owner, Reviewer};
use crate::support::*;

#[test]
fn dispatch_pr_with_failed_check_and_requested_change_repairs_both_and_merges() {
    let (env, gitea) = create_forge_environment(&["ci"], 1);
    let local_main = env.run_git("rev-parse main");
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    let dispatch = env.spawn_inspan(&format!("{PULL_REQUEST_COMMAND} --merge --commit-message 'feat: {{title}}'"));
    let first_head = wait_for_new_head(&gitea, 1, "");
    wait_for_job_states(&env, &["awaiting-checks"]);
    assert_eq!(get_card_status(&env, "CARD-1"), "doing");

    gitea.set_commit_status(&first_head, "ci", "failure", "RUN: touch repaired");
    let second_head = wait_for_new_head(&gitea, 1, &first_head);
    gitea.set_commit_status(&second_head, "ci", "success", "");
    wait_for_card_status(&env, "CARD-1", "review");
    env.run_successfully("board report").assert_stdout_contains("#1 open, checks passed");

    gitea.submit_review(Reviewer, 1, "REQUEST_CHANGES", "not yet", &[("work", 1, "RUN: touch changed")]);
    let third_head = wait_for_new_head(&gitea, 1, &second_head);
    assert_eq!(get_card_status(&env, "CARD-1"), "doing");
    gitea.set_commit_status(&third_head, "ci", "success", "");
    gitea.approve_pull_request(1);
    dispatch.wait_for_exit().assert_exit_code(0);

    assert_eq!(list_remote_files(&env, "main"), ["README", "changed", "repaired", "work"]);
    assert_eq!(gitea.get_pull_request(1)["title"], "feat: Work");
    assert_eq!((get_card_status(&env, "CARD-1"), env.run_git("rev-parse main")), ("done".into(), local_main));
    assert_eq!(env.get_received_prompts("card-1").len(), 3);
    assert_eq!(env.run_json("board report")[0]["pr"]["state"], "merged");
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn dispatch_pr_with_stopped_watchdog_frees_slots_and_starts_dependent_from_merged_work() {
    let (env, gitea) = create_forge_environment(&["ci"], 0);
    env.run_successfully("watchdog stop");
    env.commit_file(&env.repo, "private", "");
    add_scripted_card(&env, "One", "RUN: touch one", "");
    add_scripted_card(&env, "Two", "RUN: touch two", "");
    add_scripted_card(&env, "Both", "RUN: cat one two && touch both", "--depends-on CARD-1 --depends-on CARD-2");
    let dispatch = env.spawn_inspan(&format!("{PULL_REQUEST_COMMAND} --merge --jobs 1"));
    wait_for_job_states(&env, &["awaiting-checks", "awaiting-checks"]);
    for number in 1..=3 {
        gitea.set_commit_status(&wait_for_new_head(&gitea, number, ""), "ci", "success", "");
        wait_for_card_status(&env, &format!("CARD-{number}"), "done");
    }
    dispatch.wait_for_exit().assert_exit_code(0);
    assert_eq!(list_remote_files(&env, "main"), ["README", "both", "one", "two"]);
}

#[test]
fn dispatch_pr_after_exit_answers_comment_and_closes_merged_card() {
    let (env, gitea) = create_forge_environment(&[], 0);
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    env.run_successfully(PULL_REQUEST_COMMAND).assert_stderr_contains("1 in review");
    // A run that merges locally leaves the job alone.
    env.run_successfully(&format!("{DISPATCH_COMMAND} --no-check")).assert_stderr_contains("No card was started");

    let first_head = gitea.get_head_commit(1);
    gitea.add_comment(Reviewer, 1, "RUN: touch changed");
    wait_for_new_head(&gitea, 1, &first_head);
    wait_for_card_status(&env, "CARD-1", "review");
    gitea.merge_pull_request(1, "squash", true);
    wait_for_card_status(&env, "CARD-1", "done");
    assert_eq!(list_remote_files(&env, "main"), ["README", "changed", "work"]);
    wait_for_job_states(&env, &["landed"]);
}

#[test]
fn dispatch_pr_with_two_failed_repairs_escalates_and_retries_same_pull_request() {
    let (env, gitea) = create_forge_environment(&["ci"], 0);
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    let dispatch = env.spawn_inspan(&format!("--json {PULL_REQUEST_COMMAND}"));
    let first_head = wait_for_new_head(&gitea, 1, "");
    gitea.set_commit_status(&first_head, "ci", "failure", "RUN: touch attempt");
    // The second repair changes nothing.
    let second_head = wait_for_new_head(&gitea, 1, &first_head);
    gitea.set_commit_status(&second_head, "ci", "failure", "still broken");
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "after 2 repairs");
    assert_eq!(env.get_received_prompts("card-1").len(), 3);

    gitea.set_commit_status(&second_head, "ci", "success", "");
    env.run_successfully("board edit CARD-1 --untag needs:you");
    env.run_successfully(&format!("{PULL_REQUEST_COMMAND} --merge"));
    assert_eq!((gitea.list_pull_requests().len(), env.get_received_prompts("card-1").len()), (1, 3));
}

#[test]
fn dispatch_pr_with_closed_pull_request_escalates() {
    let (env, gitea) = create_forge_environment(&["ci"], 0);
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    let dispatch = env.spawn_inspan(&format!("--json {PULL_REQUEST_COMMAND}"));
    wait_for_job_states(&env, &["awaiting-checks"]);
    gitea.close_pull_request(1);
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");
    assert_card_escalated(&env, "CARD-1", "was closed without a merge");
}

#[test]
fn dispatch_pr_with_merge_during_repair_opens_no_second_pull_request() {
    let (env, gitea) = create_forge_environment(&[], 0);
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    let _dispatch = env.spawn_inspan(&PULL_REQUEST_COMMAND.replace("--until-empty", ""));
    wait_for_card_status(&env, "CARD-1", "review");
    gitea.add_comment(Reviewer, 1, "UNTIL: go\nRUN: touch late");
    wait_for_card_status(&env, "CARD-1", "doing");
    gitea.merge_pull_request(1, "merge", true);
    env.resume_mock("go");
    wait_for_job_states(&env, &["landed"]);
    assert_eq!(gitea.list_pull_requests().len(), 1);
    assert_eq!(env.run_git("ls-tree --name-only card-1"), "README\nlate\nwork");
    env.run_successfully("workspace path card-1");
}

#[test]
fn dispatch_pr_with_conflict_and_commit_of_colleague_keeps_all_work() {
    let mut env = TestEnvironment::new();
    env.append_config("[forge]\npoll-seconds = 1");
    let gitea = GiteaRepository::create(&mut env);
    add_scripted_card(&env, "Work", "RUN: echo ours > README", "");
    write_script(env.home.join("resolve"), "sed -i '/^[<=>]/d' README");
    let command = PULL_REQUEST_COMMAND.replace("--until-empty", "");
    let _dispatch = env.spawn_inspan(&format!("{command} -- --each-turn 'RUN: ~/resolve'"));
    wait_for_card_status(&env, "CARD-1", "review");
    gitea.commit_as_colleague(&env, "main", "README", "theirs\n");
    let colleague_commit = gitea.commit_as_colleague(&env, "card-1", "suggestion", "");
    wait_until("the resolved conflict", || {
        list_remote_files(&env, "card-1") == ["README", "suggestion"]
            && env.run_git("show refs/fetched:README") == "ours\ntheirs"
    });
    env.run_git(&format!("merge-base --is-ancestor {colleague_commit} refs/fetched"));
    wait_for_card_status(&env, "CARD-1", "review");
}

#[test]
fn dispatch_pr_with_outdated_branch_rule_updates_branch_and_merges() {
    let (env, gitea) = create_forge_environment(&[], 0);
    gitea.call_api(Owner, "PATCH", "branch_protections/main", json!({"block_on_outdated_branch": true}));
    add_scripted_card(&env, "One", "UNTIL: go\nRUN: touch one", "");
    add_scripted_card(&env, "Two", "UNTIL: go\nRUN: touch two", "");
    let dispatch = env.spawn_inspan(&format!("{PULL_REQUEST_COMMAND} --merge"));
    wait_for_job_states(&env, &["working", "working"]);
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(0);
    assert_eq!(list_remote_files(&env, "main"), ["README", "one", "two"]);
}

#[test]
fn dispatch_pr_with_outages_and_killed_worker_opens_one_pull_request() {
    let (mut env, gitea) = create_forge_environment(&[], 0);
    // The wrapper kills the worker after the forge has created the pull request.
    let wrapper_script = format!(
        r#"{}/tea-wrapper/tea "$@"; case "$*" in *POST*/pulls) mkdir ~/killed && kill -9 $PPID;; esac; exit 0"#,
        env.home.display()
    );
    write_script(env.home.join("bin/tea"), &wrapper_script);
    env.variables.insert("PATH".into(), format!("{}/bin:{}", env.home.display(), env.variables["PATH"]));
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    gitea.fail_api_calls("", 503);
    let dispatch = env.spawn_inspan(&format!("{PULL_REQUEST_COMMAND} --merge"));
    wait_for_job_states(&env, &["resting"]);
    gitea.fail_api_calls("/merge", 429);
    wait_until("a rejected merge", || gitea.list_api_calls().iter().any(|call| call.contains("/merge")));
    gitea.stop_failing_api_calls();
    dispatch.wait_for_exit().assert_exit_code(0);
    assert!(env.home.join("killed").exists());
    assert_eq!((gitea.list_pull_requests().len(), env.get_received_prompts("card-1").len()), (1, 1));
}

#[test]
fn dispatch_pr_without_remote_fails_before_any_card() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    env.run_failing(PULL_REQUEST_COMMAND, 1, "REMOTE_NOT_FOUND");
    assert_eq!(get_card_status(&env, "CARD-1"), "todo");
}

#[test]
fn dispatch_pr_with_rejected_login_or_unapproved_hook_fails_before_any_card() {
    let (env, gitea) = create_forge_environment(&[], 0);
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    gitea.fail_api_calls("", 401);
    env.run_failing(PULL_REQUEST_COMMAND, 1, "FORGE_LOGIN_REQUIRED");
    gitea.stop_failing_api_calls();
    write_script(env.repo.join(".git/hooks/pre-push"), "true");
    env.run_failing(PULL_REQUEST_COMMAND, 3, "GIT_PROGRAM_NOT_APPROVED")
        .assert_stderr_contains("review and approve it with `inspan trust allow`\"");
    assert_eq!(env.run_json("board report"), json!([]));
}
