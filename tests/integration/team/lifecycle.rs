//! `team start`, `team status` and `team stop`, and the supervision of a running team.

use insta::assert_snapshot;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;
use crate::team::helpers::*;

fn count_journal_tabs(env: &TestEnvironment) -> usize {
    env.run_tmux("list-windows -a -F '#W'").matches("journal").count()
}

#[test]
fn team_status_with_running_team_lists_every_member() {
    let env = create_team_environment();
    env.run_shell(&env.repo, "echo 'second = { role = \"builder\", assistant = \"plain\" }' >> .inspan/config.toml");
    env.run_successfully("trust allow --yes");
    start_team(&env);
    env.wait_for_state("second", "idle");
    run_as_agent(&env, "builder", "agent check-in done Ready").assert_exit_code(0);
    env.run_successfully("--as lead mail send builder Hello");
    let table = env.run_successfully("team status").to_string();
    assert_snapshot!(Regex::new(r"\d+s ago").unwrap().replace(&table, "1s ago"), @r"
    NAME      ROLE      STATE  UNREAD  COMMIT      FILES  WORKTREE                                             CHECK-IN
    lead      lead      idle   0       <commit>  dirty  ~/shop
    builder   builder   idle   1       <commit>  clean  ~/.local/share/inspan/workspaces/shop/team-builder   done 1s ago: Ready
    reviewer  reviewer  idle   0       <commit>  clean  ~/.local/share/inspan/workspaces/shop/team-reviewer
    second    builder   idle   0       <commit>  clean  ~/.local/share/inspan/workspaces/shop/team-second
    ");
}

#[test]
fn team_start_run_twice_launches_each_member_and_journal_once() {
    let env = create_team_environment();
    start_team(&env);
    assert!(get_role_prompt(&env, "lead").contains("open pull request in a public repository"));
    assert!(get_role_prompt(&env, "builder").contains("Never push."));
    assert!(get_role_prompt(&env, "reviewer").contains("# Reviewer"));
    assert_eq!(env.get_list_row("team status", "reviewer")["branch"], Value::Null);
    env.run_successfully("team start").assert_stderr_contains("`builder` is already running");
    assert_eq!(count_journal_tabs(&env), 1);
}

#[test]
fn team_stop_with_running_team_keeps_lead_and_uncommitted_work() {
    let env = create_team_environment();
    let directories = start_team(&env);
    write_file(directories.builder.join("draft"), "work");
    env.run_successfully("team stop").assert_stderr_contains("Stopped builder");
    env.run_successfully("team stop").assert_stderr_contains("No worker of the team was running");
    assert_eq!(count_journal_tabs(&env), 0);
    assert_eq!(env.get_agent_row("builder")["state"], "exited");
    env.wait_for_state("lead", "idle");
    env.run_failing("workspace remove team-builder --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
    env.run_failing("team start", 3, "TEAM_WORKTREE_DIRTY").assert_stderr_contains(": draft");
    env.run_successfully("workspace commit team-builder -m Draft");
    env.run_successfully("team start");
}

#[test]
fn team_start_after_stop_resumes_conversations_with_changed_prompt() {
    let env = create_team_environment();
    start_team(&env);
    env.run_successfully("agent send builder hello --wait");
    let conversation = env.wait_for_mock_launch("builder")["session"].clone();
    env.run_successfully("team stop");
    write_file(env.repo.join(".inspan/team/brain/now.md"), "\u{feff}Ship the cart\r\n");
    start_team(&env);
    assert!(get_role_prompt(&env, "reviewer").contains("\nShip the cart\n"));
    // These two continue a conversation, so they receive the new prompt by mail.
    for member in ["lead", "builder"] {
        env.run_successfully(&format!("mail inbox {member}")).assert_stdout_contains("> Ship the cart\n");
    }
    assert_eq!(count_journal_tabs(&env), 1);
    assert_eq!(env.wait_for_mock_launch("builder")["session"], conversation);
}

#[test]
fn team_start_inside_agent_makes_it_the_only_lead() {
    let env = create_team_environment();
    let directory = env.create_idle_agent("cart", "hooked", "");
    let head = env.commit_file(&directory, "cart", "1");
    env.run_successfully("agent send cart 'RUN: inspan team start > ~/output' --wait");
    assert!(read_file(env.home.join("output")).contains("# Lead"));
    assert_eq!(env.get_list_row("team status", "cart")["role"], "lead");
    assert_eq!(env.get_list_row("team status", "builder")["commit"], head);
    assert!(get_role_prompt(&env, "builder").contains("inspan mail send cart"));
    run_as_agent(&env, "builder", "--json team start")
        .assert_exit_code(3)
        .assert_error_code("TEAM_LEAD_ALREADY_RUNNING");
}

#[test]
fn team_start_inside_sandboxed_agent_prints_shell_command() {
    let env = create_team_environment();
    env.create_idle_agent("cart", "hooked", "");
    Sandbox::with_writable_directories(&env, &[get_store_directory(&env)])
        .run_as_agent("cart", "--json team start")
        .assert_exit_code(3)
        .assert_error_code("TEAM_START_REQUIRES_SHELL")
        .assert_stderr_contains("inspan team start --lead cart");
}

#[test]
fn team_start_inside_session_without_conversation_id_prints_shell_command() {
    let env = create_team_environment();
    env.spawn_command(env.build_inspan_command("--json team start").env("GEMINI_CLI", "1"))
        .wait_for_exit()
        .assert_exit_code(3)
        .assert_error_code("TEAM_START_REQUIRES_SHELL")
        .assert_stderr_contains("`inspan team start --agent gemini`");
}

#[test]
fn team_start_inside_session_without_state_access_prints_resume_command() {
    let env = TestEnvironment::new();
    // A file at the path of the state directory prevents its creation, as a sandbox does.
    write_file(env.get_state_directory(), "");
    env.spawn_command(env.build_inspan_command("--json team start").env("CODEX_THREAD_ID", "thread-0001"))
        .wait_for_exit()
        .assert_exit_code(3)
        .assert_error_code("TEAM_START_REQUIRES_SHELL")
        .assert_stderr_contains("`inspan team start --agent codex --resume thread-0001`");
}

#[test]
fn board_status_request_from_worker_to_worker_is_refused() {
    let env = create_team_environment();
    start_team(&env);
    env.run_successfully("board add Review --owner reviewer");
    env.run_failing("--as builder board status-request revie-1", 3, "TEAM_MAIL_RECIPIENT_NOT_LEAD");
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn watchdog_with_worker_that_sends_no_reply_alerts_lead() {
    let env = create_team_environment();
    start_team(&env);
    env.run_successfully("watchdog resume");
    env.run_successfully("--as lead mail send builder Hello");
    wait_until("an alert", || env.run_successfully("mail inbox lead").stdout.contains("without mailing the lead"));
    assert_eq!(env.get_received_prompts("builder").len(), 2);
}
