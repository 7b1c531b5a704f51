//! The run script and its log.

use serde_json::json;

use crate::support::*;

#[test]
fn workspace_run_with_active_run_replaces_or_overlaps_by_mode() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("script set run 'sleep 600'");
    env.run_successfully("workspace run a");
    env.run_successfully("workspace run a");
    env.run_successfully("script mode concurrent -w a");
    env.run_successfully("workspace run a");

    assert_eq!(list_field_values(&env, "workspace logs a run --all", "state"), ["stopped", "running", "running"]);
    env.run_successfully("workspace list").assert_stdout_contains("a [run :");
    env.run_successfully("workspace run a --stop").assert_stderr_contains("Stopped 2 runs");
}

#[test]
fn workspace_run_with_failure_appears_in_status_until_log_is_read() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("script set run 'exit 4' -w a");
    env.run_failing("workspace run a --wait", 1, "SCRIPT_FAILED").assert_stderr_contains("status 4");
    env.run_successfully("status").assert_stdout_contains("its run script failed with status 4");

    env.run_successfully("workspace logs a run");
    assert_eq!(env.run_json("status")["needs"], json!([]));
}

#[test]
fn workspace_logs_with_large_output_returns_bounded_tail() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("script set run 'seq 400000'");
    env.run_successfully("workspace run a --wait");

    let output = env.run_successfully("workspace logs a run").stdout;
    assert!(output.ends_with("\n400000\n"));
    assert!(output.len() < 1_300_000, "{} bytes", output.len());
}

#[test]
fn workspace_logs_with_unknown_script_fails() {
    let env = TestEnvironment::new();
    env.run_failing("workspace logs --workspace main nonsense", 2, "INVALID_ARGUMENT");
}
