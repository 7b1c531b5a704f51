//! `board dispatch --pr` with cards that start on their unmerged dependencies.

use super::forge_helpers::*;
use super::helpers::*;
use crate::support::GiteaUser::Reviewer;
use crate::support::*;

fn list_pull_request_bases(gitea: &GiteaRepository) -> Vec<String> {
    gitea.list_pull_requests().iter().map(|listed| listed["base"]["ref"].as_str().unwrap().into()).collect()
}

#[test]
fn dispatch_pr_with_chain_stacks_restacks_and_merges_only_into_root_base() {
    let (env, gitea) = create_forge_environment(&[], 1);
    add_scripted_card(&env, "One", "RUN: echo one > one", "");
    add_scripted_card(&env, "Two", "RUN: cp one two", "--depends-on CARD-1");
    add_scripted_card(&env, "Three", "RUN: cat one two && touch three", "--depends-on CARD-1 --depends-on CARD-2");
    let dispatch = env.spawn_inspan(&format!("{PULL_REQUEST_COMMAND} --merge"));
    for card_id in ["CARD-1", "CARD-2", "CARD-3"] {
        wait_for_card_status(&env, card_id, "review");
    }
    assert_eq!(list_pull_request_bases(&gitea), ["main", "card-1", "card-2"]);

    gitea.add_comment(Reviewer, 1, "RUN: echo changed > one");
    wait_until("the change to reach the top of the stack", || {
        list_remote_files(&env, "card-3");
        env.run_git("show refs/fetched:one") == "changed"
    });
    for number in 1..=3 {
        wait_until("the retargeted pull request", || {
            let report = &env.run_json("board report")[number - 1];
            report["state"] == "review" && report["pr"]["base"] == "main"
        });
        gitea.approve_pull_request(number as u64);
        wait_for_card_status(&env, &format!("CARD-{number}"), "done");
    }
    dispatch.wait_for_exit().assert_exit_code(0);
    assert_eq!(list_pull_request_bases(&gitea), ["main"; 3]);
    assert_eq!(list_remote_files(&env, "main"), ["README", "one", "three", "two"]);
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn dispatch_pr_with_parent_squashed_after_exit_replays_only_child_commits() {
    let (env, gitea) = create_forge_environment(&[], 0);
    add_scripted_card(&env, "One", "RUN: echo one > one", "");
    add_scripted_card(&env, "Two", "RUN: echo two >> one", "--depends-on CARD-1");
    env.run_successfully(PULL_REQUEST_COMMAND).assert_stderr_contains("2 in review");
    let old_head = gitea.get_head_commit(2);
    gitea.merge_pull_request(1, "squash", false);
    let new_head = wait_for_new_head(&gitea, 2, &old_head);
    wait_for_job_states(&env, &["landed", "review"]);
    assert_eq!(list_pull_request_bases(&gitea), ["main"; 2]);
    assert_eq!(env.run_git(&format!("log --format=%s origin/main..{new_head}")), "Two");
}

#[test]
fn dispatch_pr_with_parent_merged_while_child_works_opens_child_against_root_base() {
    let (env, gitea) = create_forge_environment(&[], 0);
    add_scripted_card(&env, "One", "RUN: echo one > one", "");
    add_scripted_card(&env, "Two", "UNTIL: go\nRUN: echo two >> one", "--depends-on CARD-1");
    let dispatch = env.spawn_inspan(PULL_REQUEST_COMMAND);
    wait_for_job_states(&env, &["review", "working"]);
    gitea.merge_pull_request(1, "squash", true);
    wait_for_job_states(&env, &["landed", "working"]);
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(0);
    assert_eq!(list_pull_request_bases(&gitea), ["main"; 2]);
    assert_eq!(env.run_git(&format!("log --format=%s origin/main..{}", gitea.get_head_commit(2))), "Two");
}

#[test]
fn dispatch_pr_with_independent_dependencies_waits_until_one_is_merged() {
    let (env, gitea) = create_forge_environment(&[], 0);
    add_scripted_card(&env, "One", "RUN: touch one", "");
    add_scripted_card(&env, "Two", "RUN: touch two", "");
    add_scripted_card(&env, "Both", "RUN: cat one two && touch both", "--depends-on CARD-1 --depends-on CARD-2");
    let command = format!("{PULL_REQUEST_COMMAND} --jobs 1");
    env.run_successfully(&command).assert_stderr_contains("1 card not started");

    gitea.merge_pull_request(1, "squash", true);
    env.run_successfully(&command);
    assert_eq!(list_job_states(&env), ["landed", "review", "review"]);
    assert_eq!(list_pull_request_bases(&gitea), ["main", "main", "card-2"]);
    assert_eq!(list_remote_files(&env, "card-3"), ["README", "both", "one", "two"]);
}

#[test]
fn dispatch_pr_with_closed_parent_leaves_child_in_review_and_exits() {
    let (env, gitea) = create_forge_environment(&[], 1);
    add_scripted_card(&env, "One", "RUN: touch one", "");
    add_scripted_card(&env, "Two", "RUN: cp one two", "--depends-on CARD-1");
    let dispatch = env.spawn_inspan(&format!("--json {PULL_REQUEST_COMMAND} --merge"));
    wait_for_job_states(&env, &["review"; 2]);
    gitea.close_pull_request(1);
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");
    assert_eq!(list_job_states(&env), ["needs-you", "review"]);
    assert_eq!(gitea.get_pull_request(2)["merged"], false);
}
