//! Setup that several test modules share.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use crate::support::{TestEnvironment, write_file};

/// Keys of an agent's row that depend on how far its startup has progressed when the command returns.
pub const STARTUP_KEYS: &[&str] = &["state", "reason", "pending_prompts"];

/// Creates an environment whose watchdog is stopped, so that no background process changes the recorded state.
pub fn create_environment() -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.run_successfully("watchdog stop");
    environment
}

/// Builds an inspan command with the environment variables of the running agent `agent_name`.
pub fn build_agent_command(environment: &TestEnvironment, agent_name: &str, arguments: &str) -> Command {
    let launch = environment.wait_for_mock_launch(agent_name);
    let mut command = environment.build_inspan_command(arguments);
    for variable in ["INSPAN_AGENT", "INSPAN_PROJECT_STORE", "INSPAN_LAUNCH"] {
        command.env(variable, launch["env"][variable].as_str().unwrap());
    }
    command
}

/// Gives the idle agent `agent_name` a transcript with a reply and token counts.
pub fn attach_transcript(environment: &TestEnvironment, agent_name: &str) {
    let session_id = environment.wait_for_mock_launch(agent_name)["session"].as_str().unwrap().to_owned();
    let transcript_path = environment.home.join(format!("{session_id}.jsonl"));
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": 7});
    let entry = json!({"type": "assistant", "message": {"id": "m1", "content": [{"text": "Done"}], "usage": usage}});
    write_file(&transcript_path, format!("{entry}\n"));

    let payload_path = environment.home.join("hook-payload.json");
    let payload = json!({
        "hook_event_name": "SessionStart",
        "source": "resume",
        "session_id": session_id,
        "transcript_path": transcript_path,
    });
    write_file(&payload_path, payload.to_string());
    let mut hook = build_agent_command(environment, agent_name, "internal hook");
    environment.spawn_command(hook.stdin(File::open(payload_path).unwrap())).wait_for_exit().assert_exit_code(0);
}
