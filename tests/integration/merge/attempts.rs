//! Creating, comparing and picking attempts at one task.

use serde_json::{Value, json};

use crate::support::*;

fn extract_column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

/// Creates `job-1` to `job-3`, each with a running agent and its own name in an uncommitted `README`.
fn create_finished_attempts(env: &TestEnvironment) -> Value {
    let attempts =
        env.run_json("workspace new job --agent hooked --count 3 --prompt 'RUN: echo $INSPAN_AGENT > README'");
    wait_for_readme_edits(env, &attempts);
    attempts
}

fn read_readme(attempt: &Value) -> String {
    read_file(format!("{}/README", attempt["path"].as_str().unwrap()))
}

fn wait_for_readme_edits(env: &TestEnvironment, attempts: &Value) {
    for attempt in attempts.as_array().unwrap() {
        wait_until("the edit", || attempt["name"] == read_readme(attempt).trim());
    }
    env.run_successfully("agent wait --all");
}

/// Makes the agent's hook report a transcript with `output_token_count` output tokens.
fn report_token_usage(env: &TestEnvironment, agent: &str, output_token_count: u32) {
    env.wait_for_state(agent, "idle");
    let session = env.wait_for_mock_launch(agent)["session"].as_str().unwrap().to_owned();
    let transcript_path = env.home.join(format!("{session}.jsonl"));
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": output_token_count});
    write_file(&transcript_path, format!("{}\n", json!({"type": "assistant", "message": {"id": "m", "usage": usage}})));
    let hook = json!({"hook_event_name": "PostToolUse", "session_id": session, "transcript_path": transcript_path});
    write_file(env.home.join("hook.json"), hook.to_string());
    env.run_successfully(&format!("agent send {agent} 'RUN: inspan internal hook < ~/hook.json' --wait"));
}

fn create_idle_attempts(env: &TestEnvironment) {
    env.run_successfully("workspace new job --agent hooked --count 2");
    env.wait_for_state("job-1", "idle");
}

#[test]
fn new_attempts_with_moving_base_start_from_one_commit() {
    let env = TestEnvironment::new();
    let start_commit = env.run_git("rev-parse main");
    // The hook moves the base as soon as the first attempt exists.
    let hook_path = env.repo.join(".git/hooks/post-checkout");
    write_script(&hook_path, "unset GIT_DIR GIT_WORK_TREE; git -C ~/shop commit -q --allow-empty -m Moved");
    env.run_successfully("trust allow --yes");
    let attempts =
        env.run_json("workspace new job --agent hooked,plain --count 2 --prompt 'RUN: echo $INSPAN_AGENT > README'");
    assert_eq!(
        extract_column(&attempts, "name"),
        json!(["job-hooked-1", "job-hooked-2", "job-plain-1", "job-plain-2"])
    );
    assert_eq!(extract_column(&attempts, "head"), json!(vec![&start_commit; 4]));
    assert_ne!(env.run_git("rev-parse main"), start_commit);
    wait_for_readme_edits(&env, &attempts);
}

#[test]
fn new_attempts_with_invalid_request_creates_nothing() {
    let env = TestEnvironment::new();
    env.run_git("branch job-2");
    env.run_failing("workspace new job --agent plain --count 2", 1, "ATTEMPT_NAME_IN_USE")
        .assert_stderr_contains("`job-2`");
    env.run_failing("workspace new job --agent plain,hooked --count 17", 2, "ATTEMPT_LIMIT_EXCEEDED");
    for (options, exit_code, error_code, expected_text) in [
        ("--agent plain,plain", 2, "INVALID_ARGUMENT", "named twice"),
        ("--agent plain,", 2, "INVALID_NAME", "not a valid name"),
        ("--agent plain,nope", 1, "ASSISTANT_NOT_FOUND", "nope"),
        ("--agent plain --count 0", 2, "INVALID_ARGUMENT", "--count"),
        ("--agent plain,hooked --branch x", 2, "INVALID_ARGUMENT", "--branch"),
    ] {
        env.run_failing(&format!("workspace new job {options}"), exit_code, error_code)
            .assert_stderr_contains(expected_text);
    }
    assert_eq!(env.list_branches(), ["job-2", "main"]);
}

#[test]
fn new_with_count_of_one_creates_no_group() {
    let env = TestEnvironment::new();
    env.create_workspace("solo", "--count 1");
    env.run_failing("workspace pick solo --yes", 3, "PICK_NOT_AN_ATTEMPT")
        .assert_stderr_contains("inspan workspace merge solo");
    env.run_failing("workspace compare solo", 1, "GROUP_OF_ATTEMPTS_NOT_FOUND");
}

#[test]
fn agent_start_with_several_assistants_is_rejected() {
    let env = TestEnvironment::new();
    env.create_workspace("solo", "");
    env.run_failing("agent start solo --agent plain,hooked", 2, "INVALID_ARGUMENT")
        .assert_stderr_contains("one assistant");
}

#[test]
fn conflicts_with_attempts_of_one_group_omits_them() {
    let env = TestEnvironment::new();
    create_finished_attempts(&env);
    assert_eq!(env.run_json("workspace conflicts"), json!([]));
    assert_eq!(env.run_json("workspace conflicts --order"), json!([]));
}

#[test]
fn compare_with_uncommitted_edits_reports_check_diff_and_time() {
    let env = TestEnvironment::new();
    create_finished_attempts(&env);
    assert_eq!(extract_column(&env.run_json("workspace compare job"), "check"), json!([null, null, null]));
    env.run_successfully("script set check 'grep -q -e -2 README'");
    let metrics = env.run_json("workspace compare JOB");
    assert_eq!(extract_column(&metrics, "check"), json!(["failed", "succeeded", "failed"]));
    assert_eq!([&metrics[0]["files"], &metrics[0]["added"], &metrics[0]["removed"]], [1, 1, 1]);
    assert!(metrics[0]["seconds"].is_u64(), "{metrics}");
}

#[test]
fn compare_with_several_agents_sums_tokens_unless_one_is_unknown() {
    let env = TestEnvironment::new();
    create_idle_attempts(&env);
    env.run_successfully("agent start job-1 --agent hooked --name second");
    env.run_successfully("agent start job-2 --agent plain --name silent --no-wait");
    for (agent, output_token_count) in [("job-1", 10), ("second", 20), ("job-2", 40)] {
        report_token_usage(&env, agent, output_token_count);
    }
    let expected_totals = json!([{"input": 10, "cached": 200, "output": 30}, null]);
    assert_eq!(extract_column(&env.run_json("agent usage --by workspace"), "tokens"), expected_totals);
    assert_eq!(extract_column(&env.run_json("workspace compare job"), "tokens"), expected_totals);
    assert_eq!(env.get_list_row("agent usage", "job-2")["tokens"]["output"], 40);
}

#[test]
fn compare_with_assistant_without_transcript_reports_unknown_tokens() {
    let env = TestEnvironment::new();
    env.run_successfully("workspace new job --agent plain --count 2 --no-wait");
    assert_eq!(extract_column(&env.run_json("workspace compare job"), "tokens"), json!([null, null]));
}

#[test]
fn pick_without_confirmed_passing_winner_shelves_nothing() {
    let env = TestEnvironment::new();
    create_finished_attempts(&env);
    env.run_successfully("script set check 'grep -q -e -2 README'");
    env.run_failing("workspace pick job --yes", 1, "PICK_NAME_AMBIGUOUS").assert_stderr_contains("job-1, job-2, job-3");
    env.run_failing("workspace pick job-2", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("--yes");
    env.run_failing("workspace pick job-1 --check-script --no-mail --yes", 1, "MERGE_CHECK_FAILED");
    assert_eq!(env.get_list_row("workspace list", "job-2")["state"], "live");
}

#[test]
fn pick_with_passing_winner_merges_it_and_shelves_the_others() {
    let env = TestEnvironment::new();
    let attempts = create_finished_attempts(&env);
    env.run_successfully("script set check 'grep -q -e -2 README'");
    assert_eq!(env.run_json("workspace pick job-2 --check-script --yes")["shelved"], json!(["job-1", "job-3"]));
    assert_eq!(read_file(env.repo.join("README")), "job-2\n");
    assert_eq!(env.run_json("workspace compare job --no-check")[0]["state"], "shelved");
    env.run_successfully("workspace pick job-2 --yes").assert_stderr_contains("has nothing that");
    env.run_successfully("workspace restore job-1");
    assert_eq!(read_readme(&attempts[0]), "job-1\n");
}

#[test]
fn pick_without_changes_is_refused() {
    let env = TestEnvironment::new();
    create_idle_attempts(&env);
    env.run_failing("workspace pick job-1 --yes", 3, "PICK_WITHOUT_CHANGES");
}

#[test]
fn pick_without_changes_ignores_merge_of_earlier_workspace_with_same_name() {
    let env = TestEnvironment::new();
    env.commit_file(&env.create_workspace("job-1", ""), "old", "x");
    env.run_successfully("workspace merge job-1 --yes");
    env.run_successfully("workspace remove job-1 --yes");
    create_idle_attempts(&env);
    env.run_failing("workspace pick job-1 --yes", 3, "PICK_WITHOUT_CHANGES");
}

#[test]
fn pick_with_working_agent_is_refused() {
    let env = TestEnvironment::new();
    env.run_successfully("workspace new job --agent hooked --count 2 --prompt 'RUN: touch half\nUNTIL: go'");
    env.wait_for_state("job-1", "working");
    env.run_failing("workspace pick job-1 --yes", 3, "PICK_AGENT_ACTIVE");
}

#[test]
fn pick_with_turn_started_during_confirmation_is_refused() {
    let env = TestEnvironment::new();
    create_idle_attempts(&env);
    let terminal = TestTerminal::open_with_size(&env, 120, 24);
    terminal.enter_line("inspan --json workspace pick job-1");
    terminal.wait_for_text("[y/N]");
    env.run_successfully("agent send job-1 'UNTIL: go'");
    env.wait_for_state("job-1", "working");
    terminal.enter_line("y");
    terminal.wait_for_text("PICK_AGENT_ACTIVE");
}

#[test]
fn pick_with_unknown_agent_state_is_refused() {
    let env = TestEnvironment::new();
    create_idle_attempts(&env);
    let server_pid = env.run_tmux("display -p '#{pid}'");
    env.send_signal("STOP", &server_pid);
    let result = env.run_inspan("--json workspace pick job-1 --yes");
    env.send_signal("CONT", &server_pid);
    result.assert_exit_code(3).assert_error_code("PICK_AGENT_ACTIVE").assert_stderr_contains("is unknown");
}
