//! The operations that the broker performs for sandboxed agents.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::*;
use crate::team::helpers::*;

/// Makes the state and git directories read-only, except for the project's store, and executes its arguments.
const SANDBOX_SCRIPT: &str = r#"mount --bind "$INSPAN_PROJECT_STORE" "$INSPAN_PROJECT_STORE"
    for dir in ~/.local/state ~/shop/.git; do mount --rbind $dir $dir; mount -o remount,bind,ro $dir; done
    cd "$INSPAN_WORKSPACE_ROOT"; TMUX_TMPDIR=~/mock exec "$@""#;

/// Runs inspan as `agent` in a mount namespace, so that the watchdog keeps its write access.
fn run_sandboxed(env: &TestEnvironment, agent: &str, line: &str) -> CommandResult {
    let mut command = env.build_command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", SANDBOX_SCRIPT, "sh", INSPAN_EXECUTABLE]);
    command.args(shlex::split(line).unwrap());
    for (name, value) in env.wait_for_mock_launch(agent)["env"].as_object().unwrap() {
        if name.starts_with("INSPAN_") {
            command.env(name, value.as_str().unwrap());
        }
    }
    env.spawn_command(&mut command).wait_for_exit()
}

/// Creates a team environment, or returns `None` outside CI if the system has no user namespaces.
fn create_sandbox_environment() -> Option<TestEnvironment> {
    let env = create_team_environment();
    let probe = env.spawn_command(env.build_command("unshare").args(["--map-root-user", "--mount", "true"]));
    if probe.wait_for_exit().exit_code == 0 {
        return Some(env);
    }
    assert!(std::env::var_os("CI").is_none(), "this test needs user namespaces");
    eprintln!("NOT RUN: this test needs user namespaces");
    None
}

fn count_served_requests(env: &TestEnvironment) -> usize {
    read_logs(env).matches("serving request").count()
}

#[test]
fn mail_send_in_sandbox_verifies_assignments_and_handoffs() {
    let Some(env) = create_sandbox_environment() else { return };
    let WorkerDirectories { builder, reviewer } = start_team(&env);
    run_sandboxed(&env, "lead", "--json mail send builder Do --kind assignment --base main~")
        .assert_exit_code(3)
        .assert_error_code("TEAM_BUILDER_NOT_AT_BASE")
        .assert_stderr_contains("hint: assign");
    run_sandboxed(&env, "lead", "mail send builder Do --kind assignment --base main").assert_exit_code(0);
    write_file(builder.join("cart"), "1");
    run_sandboxed(&env, "builder", "--json mail send lead Done --kind handoff")
        .assert_exit_code(3)
        .assert_error_code("TEAM_WORKTREE_DIRTY");
    env.commit_file(&builder, "cart", "1");
    run_sandboxed(&env, "builder", "mail send lead Done --kind handoff").assert_exit_code(0);
    run_sandboxed(&env, "lead", "mail send reviewer See --kind assignment --base main --head team-builder")
        .assert_exit_code(0);
    assert!(reviewer.join("cart").exists());
    // A handoff only reads, so it needs no request.
    assert_eq!(count_served_requests(&env), 3);
}

#[test]
fn workspace_commit_in_sandbox_commits_only_own_workspace() {
    let Some(env) = create_sandbox_environment() else { return };
    let WorkerDirectories { builder, .. } = start_team(&env);
    write_file(builder.join("cart"), "1");
    for run_command in [run_sandboxed, run_as_agent] {
        run_command(&env, "reviewer", "--json workspace commit team-builder -m Mine")
            .assert_exit_code(3)
            .assert_error_code("COMMIT_WORKSPACE_NOT_OWNED");
    }
    run_sandboxed(&env, "builder", "workspace commit -m Cart")
        .assert_exit_code(0)
        .assert_stderr_contains("Committed 1 file on `team-builder`");
    assert_eq!(env.run_git("show team-builder:cart"), "1");
    assert_eq!(count_served_requests(&env), 1);
}

#[test]
fn workspace_commit_in_sandbox_returns_rejection_of_approved_hook() {
    let Some(env) = create_sandbox_environment() else { return };
    let WorkerDirectories { builder, .. } = start_team(&env);
    write_script(
        env.repo.join(".git/hooks/pre-commit"),
        "touch ~/hook-ran; grep -q good cart || { echo bad cart; exit 1; }",
    );
    write_file(builder.join("cart"), "1");
    let commit = |options: &str| run_sandboxed(&env, "builder", &format!("--json workspace commit -m Cart {options}"));
    commit("").assert_exit_code(3).assert_error_code("GIT_PROGRAM_NOT_APPROVED");
    commit("--no-verify").assert_exit_code(3).assert_error_code("USER_ONLY_OPERATION");
    assert!(!env.home.join("hook-ran").exists());
    env.run_successfully("trust allow --yes");
    commit("").assert_exit_code(3).assert_error_code("GIT_HOOK_REJECTED").assert_stderr_contains("bad cart");
    write_file(builder.join("cart"), "good");
    commit("").assert_exit_code(0);
    assert_eq!(env.run_git("show team-builder:cart"), "good");
}

#[test]
fn team_note_and_status_in_sandbox_match_direct_results() {
    let Some(env) = create_sandbox_environment() else { return };
    start_team(&env);
    env.wait_for_state("lead", "idle");
    run_sandboxed(&env, "reviewer", "team note 'Two\nlines'").assert_exit_code(0);
    assert_eq!(env.run_shell(&env.repo, "cut -d' ' -f3- .inspan/team/brain/notes.md"), "reviewer: Two lines");
    assert_eq!(
        run_sandboxed(&env, "lead", "team status").assert_exit_code(0).stdout,
        env.run_successfully("team status").stdout
    );
    assert_eq!(count_served_requests(&env), 2);
}

#[test]
fn workspace_commit_in_sandbox_without_watchdog_withdraws_request() {
    let Some(env) = create_sandbox_environment() else { return };
    let directory = env.create_idle_agent("cart", "hooked", "");
    env.run_successfully("watchdog stop");
    write_file(directory.join("cart"), "1");
    let result = run_sandboxed(&env, "cart", "--json workspace commit -m Late")
        .assert_exit_code(1)
        .assert_error_code("BROKER_REQUEST_NOT_ACCEPTED");
    // The wording is pinned here, because a second test would wait for the timeout again.
    assert_snapshot!(result.stderr.lines().take(2).collect::<Vec<_>>().join("\n"), @"
    error: the watchdog did not accept the sandboxed agent's request within 10 s; no changes were made
    hint: ask the user to run `inspan watchdog start`
    ");
    assert_eq!(env.open_project_db().query_row("SELECT count(*) FROM requests", [], |row| row.get(0)), Ok(0));
}

#[test]
fn team_serve_with_invalid_request_replies_with_error() {
    let env = create_team_environment();
    start_team(&env);
    let db = env.open_project_db();
    let current_launch = env.wait_for_mock_launch("builder")["env"]["INSPAN_LAUNCH"].as_str().unwrap().to_owned();
    let main = env.run_git("rev-parse main");
    let submit_request = |id: &str, launch: &str, request: Value| {
        let insert_sql = "INSERT INTO requests VALUES (?, 'builder', ?, ?, unixepoch() * 1000, 'waiting', NULL)";
        db.execute(insert_sql, [id, launch, &request.to_string()]).unwrap();
        let select_sql = "SELECT answer FROM requests WHERE id = ?";
        let reply: String = wait_for("a reply", || db.query_row(select_sql, [id], |row| row.get(0)).ok());
        serde_json::from_str::<Value>(&reply).unwrap()["Err"].take()
    };

    let error = submit_request("request01", "earlier", json!({"commit": {"message": "x"}}));
    assert_eq!(error["code"], "BROKER_REQUESTER_NOT_RUNNING");
    assert_eq!(error["message"], "broker request request01 is not from the running agent `builder`");

    let error = submit_request("request02", &current_launch, json!({"commit": {"message": "x", "workspace": "main"}}));
    assert!(error["message"].as_str().unwrap().starts_with("broker request request02 is not valid"), "{error}");

    let assignment = json!({"assign": {"worker": "reviewer", "base": main, "head": main}});
    let error = submit_request("request03", &current_launch, assignment);
    assert_eq!(error["code"], "TEAM_ASSIGNMENT_NOT_ALLOWED");
    assert_eq!(error["message"], "only the lead gives assignments, and only to workers");
}
