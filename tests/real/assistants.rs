//! What the profile of each real assistant configures: roles, conversations, permissions and sandboxes.

use crate::rig::{Rig, real_tests};
use crate::support::*;

const RESUMED_MESSAGE: &str = "is back in its conversation";

real_tests!(agent_resume_after_server_exit_keeps_role_and_conversation: claude, codex, gemini, opencode);
fn agent_resume_after_server_exit_keeps_role_and_conversation(rig: &Rig) {
    let [role, first_prompt, queued_prompt] =
        ["the role", "- the first prompt", "the queued prompt"].map(|text| rig.make_unique_text(text));
    let options = format!("--agent {} --role '{role}\n\"quoted\"' --prompt '{first_prompt}'", rig.assistant);
    let directory = rig.create_workspace("a", &options);
    rig.accept_trust_dialog("a");
    rig.run_successfully("agent wait a --timeout 60s");
    let request = rig.get_model_request(&first_prompt);
    assert!(request.contains(&role));
    assert!(request.contains("inspan agent check-in"));
    assert_eq!(rig.find_model_prompts(&first_prompt).len(), 1);
    assert_eq!(rig.run_successfully("agent reply a").stdout, "ok\n");

    rig.start_long_turn("a");
    rig.send_prompt("a", &queued_prompt, "--queue");
    rig.run_tmux("kill-server");
    rig.wait_for_state("a", "exited");
    rig.run_successfully("agent resume --all").assert_stderr_contains(RESUMED_MESSAGE);
    rig.run_successfully("agent wait a --timeout 60s");
    let request = rig.get_model_request(&queued_prompt);
    assert!(request.contains(&first_prompt));
    assert!(request.contains(&role));

    rig.run_successfully("agent restart a").assert_stderr_contains(RESUMED_MESSAGE);
    // No hook of this launch has reported a reply, so it is read from the transcript.
    assert_eq!(rig.run_successfully("agent reply a").stdout, "ok\n");
    assert!(get_output_tokens(rig, "a") >= 20);
    assert_eq!(rig.send_prompt("a", "once more", "--wait"), "ok\n");
    assert_eq!(rig.run_git_in(&directory, ["status", "--short", "--ignored"]), "");
}

real_tests!(agent_restart_before_first_prompt_starts_new_conversation: gemini, opencode);
fn agent_restart_before_first_prompt_starts_new_conversation(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.run_successfully("agent restart a").assert_stderr_contains("in a new conversation");
    assert_eq!(rig.send_prompt("a", "hello", "--wait"), "ok\n");
}

real_tests!(agent_check_in_run_by_agent_needs_no_permission: claude, codex, gemini, opencode);
fn agent_check_in_run_by_agent_needs_no_permission(rig: &Rig) {
    rig.create_trusted_agent("a");
    let first_prompt = rig.make_unique_text("hello");
    assert!(rig.send_prompt("a", &first_prompt, "--queue --wait --timeout 60s").contains("ok"));
    assert!(rig.get_model_request(&first_prompt).contains("You are `a`"), "the request lacks the system prompt");

    let reply = rig.send_prompt("a", "RUN: inspan agent check-in done 'all is well'", "--wait --timeout 60s");
    assert_eq!(reply, "done\n", "{}", rig.capture_screen("a"));
    assert_eq!(rig.get_agent_row("a")["check_in"]["summary"], "all is well", "{}", rig.capture_screen("a"));
}

real_tests!(agent_answer_at_permission_dialog_denies_or_allows_command: claude, codex, gemini, opencode);
fn agent_answer_at_permission_dialog_denies_or_allows_command(rig: &Rig) {
    let directory = rig.create_trusted_agent("a");
    let deny_option = if rig.assistant == "opencode" { "reject" } else { "no" };
    for (file, option) in [("refused", deny_option), ("allowed", "1")] {
        rig.send_prompt("a", &format!("ESCALATE: touch {file}"), "");
        rig.wait_for_reason("a", "permission");
        rig.assert_prompt_refused("a", "must not approve", "AGENT_AT_DIALOG");
        rig.run_successfully("agent answer a").assert_stdout_contains(&format!("touch {file}"));
        rig.run_successfully(&format!("agent answer a {option}"));
        rig.wait_for_state("a", "idle");
    }
    assert!(directory.join("allowed").exists());
    assert!(!directory.join("refused").exists());
}

/// The mock model reports 10 output tokens per response.
fn get_output_tokens(rig: &Rig, agent: &str) -> u64 {
    rig.get_list_row("agent usage", agent)["tokens"]["output"].as_u64().unwrap()
}

real_tests!(agent_send_raw_clear_in_shared_directory_tracks_each_new_conversation: gemini);
fn agent_send_raw_clear_in_shared_directory_tracks_each_new_conversation(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.run_successfully("agent start a --agent gemini --name b");
    rig.wait_for_state("b", "idle");
    let request_reply = |agent, text: &str| rig.send_prompt(agent, text, "--wait --timeout 90s");
    let clear_conversation = |agent: &str| rig.run_successfully(&format!("agent send {agent} --raw /clear"));
    let [old_prompt, prompt_a, prompt_b, resumed_prompt] =
        ["before clear", "only for a", "only for b", "after restart"].map(|text| rig.make_unique_text(text));
    assert_eq!(request_reply("a", &old_prompt), "ok\n");

    // Both agents share one directory. `b` clears before its first prompt, and writes the newest transcript.
    clear_conversation("a");
    clear_conversation("b");
    rig.send_prompt("a", &prompt_a, "");
    assert_eq!(request_reply("b", &prompt_b), "ok\n");
    assert_eq!(request_reply("b", "RUN: inspan agent check-in done finished"), "done\n");
    rig.run_successfully("agent wait a --timeout 60s");
    assert_eq!(rig.run_successfully("agent reply a").stdout, "ok\n");
    assert_eq!(rig.run_successfully("agent reply b").stdout, "done\n");
    assert_eq!([get_output_tokens(rig, "a"), get_output_tokens(rig, "b")], [10, 30]);

    rig.run_successfully("agent restart a").assert_stderr_contains(RESUMED_MESSAGE);
    assert_eq!(request_reply("a", &resumed_prompt), "ok\n");
    let request = rig.get_model_request(&resumed_prompt);
    assert_eq!([&prompt_a, &prompt_b, &old_prompt].map(|text| request.contains(text)), [true, false, false]);
    assert_eq!(get_output_tokens(rig, "a"), 20);

    // The first `/clear` of a resumed launch, and the second of an original launch.
    for agent in ["a", "b"] {
        clear_conversation(agent);
        assert_eq!(request_reply(agent, "identical prompt"), "ok\n");
        assert_eq!(get_output_tokens(rig, agent), 10);
    }
}

real_tests!(agent_start_with_read_only_sandbox_accepts_prompts: codex);
fn agent_start_with_read_only_sandbox_accepts_prompts(rig: &Rig) {
    rig.create_workspace("a", "--agent codex -- --sandbox read-only");
    rig.accept_trust_dialog("a");
    assert_eq!(rig.send_prompt("a", "hello", "--wait"), "ok\n");
}

real_tests!(agent_start_with_user_sandbox_settings_adds_only_project_store: codex);
fn agent_start_with_user_sandbox_settings_adds_only_project_store(rig: &Rig) {
    let config_path = rig.home.join(".codex/config.toml");
    let writable_root = rig.home.join("writable");
    std::fs::create_dir(&writable_root).unwrap();
    let settings =
        format!("developer_instructions = 'Use tabs.'\nsandbox_workspace_write.writable_roots = [{writable_root:?}]\n");
    write_file(&config_path, settings + &read_file(&config_path));
    rig.create_trusted_agent("a");

    let prompt = rig.make_unique_text("RUN: touch ~/writable/x ~/.local/state/inspan/x $INSPAN_PROJECT_STORE/x #");
    rig.send_prompt("a", &prompt, "--wait");
    assert!(writable_root.join("x").exists());
    assert!(!rig.get_state_directory().join("x").exists());
    assert_eq!(rig.run_shell(&rig.get_state_directory(), "ls projects/*/x | wc -l"), "1");
    assert!(rig.get_model_request(&prompt).contains(r"Use tabs.\n\nYou are `a`"));
}

real_tests!(agent_start_with_no_color_variable_accepts_prompts: claude, codex);
fn agent_start_with_no_color_variable_accepts_prompts(rig: &Rig) {
    let mut command = rig.build_inspan_command(&format!("workspace new a --agent {}", rig.assistant));
    rig.spawn_command(command.env("NO_COLOR", "1")).wait_for_exit().assert_exit_code(0);
    rig.accept_trust_dialog("a");
    assert_eq!(rig.send_prompt("a", "hello", "--wait --timeout 60s"), "ok\n");
}
