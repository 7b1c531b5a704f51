//! Tests assistant profiles, and how a role reaches an agent.

use serde_json::json;

use super::{get_launch_arguments, get_option_value};
use crate::support::*;

#[test]
fn agent_assistants_default_config_lists_every_profile() {
    let env = TestEnvironment::new();
    let result = env.run_successfully("agent assistants --json");
    let profile_count =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/agent/profile/profiles")).unwrap().count();
    // The list excludes the generic profile and includes the two mock assistants.
    assert_eq!((result.stdout.matches("\"name\"").count(), &*result.stderr), (profile_count + 1, ""));
}

#[test]
fn agent_assistants_overridden_profiles_reports_capabilities() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.amp]\ncommand = [\"no-such-program\"]\n[assistants.codex]\nhooks = false");
    let get_fields = |name: &str, fields: [&str; 2]| {
        json!(fields.map(|field| env.get_list_row("agent assistants", name)[field].clone()))
    };
    assert_eq!(get_fields("gemini", ["state_from", "tested"]), json!(["screen", true]));
    assert_eq!(get_fields("codex", ["state_from", "resumes"]), json!(["screen", true]));
    assert_eq!(get_fields("hooked", ["state_from", "installed"]), json!(["hooks", true]));
    assert_eq!(get_fields("amp", ["state_from", "installed"]), json!(["activity", false]));
}

#[test]
fn agent_explain_screen_with_bom_and_crlf_is_classified() {
    let env = TestEnvironment::new();
    let screen = read_file(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/screens/claude/suggestion-1.ansi"));
    write_file(env.home.join("screen"), format!("\u{feff}{}", screen.replace('\n', "\r\n")));
    let explanation = env.run_json("agent explain --assistant Claude --screen ../screen --title '(unset)'");
    assert_eq!(json!([explanation["state"], explanation["safe_to_type"]]), json!(["idle", true]));
}

#[test]
fn agent_explain_cursor_without_row_fails() {
    let env = TestEnvironment::new();
    env.run_failing("agent explain --assistant claude --screen ../screen --cursor 2", 2, "INVALID_ARGUMENT")
        .assert_stderr_contains("a column and a row");
}

#[test]
fn agent_explain_missing_screen_file_fails() {
    let env = TestEnvironment::new();
    env.run_failing("agent explain --assistant claude --screen ../missing", 1, "OPERATION_FAILED")
        .assert_stderr_contains("cannot read");
}

#[test]
fn agent_start_role_is_passed_as_argument_at_every_launch() {
    let env = TestEnvironment::new();
    write_file(env.home.join("role.md"), "\u{feff}Review {prompt}.\r\nBe brief.\r\n");
    env.create_workspace("a", "--agent hooked --role-file ../role.md --prompt go");
    env.run_successfully("agent wait a");
    let role = get_option_value(&env, "a", "--append-system-prompt").unwrap();
    assert!(role.starts_with("You are `a`") && role.ends_with("\n\nReview {prompt}.\nBe brief."), "{role}");
    assert!(get_launch_arguments(&env, "a").contains(&"--allowedTools=Bash(inspan agent check-in *)".into()));
    env.run_successfully("agent restart a");
    assert_eq!(get_option_value(&env, "a", "--append-system-prompt"), Some(role));
    assert_eq!(env.get_received_prompts("a"), ["go"]);
}

#[test]
fn agent_start_blank_role_fails() {
    let env = TestEnvironment::new();
    env.run_failing("agent start main --agent hooked --role ' '", 2, "INVALID_ARGUMENT");
}

/// Returns the base prompt of the agent `a`, derived from the argument of a second agent that has no role.
fn get_base_prompt(env: &TestEnvironment) -> String {
    env.run_successfully("agent start a --agent hooked --name reference --no-wait");
    let base_prompt = get_option_value(env, "reference", "--append-system-prompt").unwrap();
    assert!(base_prompt.starts_with("You are `reference`"), "{base_prompt}");
    base_prompt.replace("`reference`", "`a`")
}

#[test]
fn agent_send_profile_without_role_argument_prepends_role_once_per_launch() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent plain --role 'Be brief.'");
    for line in ["agent send a one", "agent send a two", "agent restart a", "agent send a three", "agent wait a"] {
        env.run_successfully(line);
    }
    let preface = get_base_prompt(&env) + "\n\nBe brief.\n\n";
    assert_eq!(env.get_received_prompts("a"), [format!("{preface}one"), "two".into(), format!("{preface}three")]);
}

#[test]
fn agent_start_briefing_without_role_prepends_base_prompt() {
    let env = TestEnvironment::new();
    env.append_config(&format!(
        "[assistants.briefed]\ncommand = [{:?}, {MOCK_AGENT_SCRIPT:?}]\nbriefing = true",
        *PYTHON_EXECUTABLE
    ));
    env.create_workspace("a", "--agent briefed --prompt one");
    env.run_successfully("agent send a two");
    let base_prompt = get_base_prompt(&env);
    assert_eq!(env.get_received_prompts("a"), [format!("{base_prompt}\n\none"), "two".into()]);
}

#[test]
fn agent_send_invalid_profile_delivers_only_after_repair() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let valid_config = read_file(env.get_config_path());
    env.append_config("enter-delay = 100");
    let row = env.get_agent_row("a");
    assert!(row["state"] == "unknown" && row["reason"].as_str().unwrap().contains("`enter-delay`"), "{row}");
    env.wait_for_badge("a", "unknown");
    for options in ["", "--queue --wait"] {
        env.run_failing(&format!("agent send a refused {options}"), 3, "AGENT_PROFILE_UNUSABLE")
            .assert_stderr_contains("inspan config edit");
    }
    env.run_successfully("agent send a held --queue");
    env.run_failing("agent interrupt a", 3, "AGENT_NOT_INTERRUPTIBLE");
    assert_eq!(env.get_received_bytes("a"), "");
    write_file(env.get_config_path(), valid_config);
    wait_until("the queued prompt", || env.get_received_prompts("a") == ["held"]);
}
