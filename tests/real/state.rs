//! The states that are reported for real assistants.

use crate::rig::{Rig, real_tests};
use crate::support::*;

real_tests!(agent_list_after_granted_permission_shows_working_then_idle: claude, codex);
fn agent_list_after_granted_permission_shows_working_then_idle(rig: &Rig) {
    let directory = rig.create_trusted_agent("a");
    rig.send_prompt("a", "ESCALATE: touch started; until test -e finish; do sleep 0.1; done", "");
    rig.wait_for_state("a", "waiting");
    rig.accept_dialog("a");
    wait_until("the command to start", || directory.join("started").exists());
    rig.wait_for_state("a", "working");
    write_file(directory.join("finish"), "");
    rig.wait_for_state("a", "idle");
}

real_tests!(agent_list_after_escape_key_shows_interrupted: claude, codex);
fn agent_list_after_escape_key_shows_interrupted(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.start_long_turn("a");
    assert_eq!(rig.get_agent_row("a")["state"], "working");
    rig.press_keys("a", "Escape");
    assert_eq!(rig.wait_for_state("a", "idle")["reason"], "interrupted");
    assert_eq!(rig.send_prompt("a", "hello", "--wait"), "ok\n");
}

real_tests!(agent_list_after_interrupt_command_shows_interrupted: gemini, opencode);
fn agent_list_after_interrupt_command_shows_interrupted(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.send_prompt("a", "SLEEP: 600", "");
    assert_eq!(rig.get_agent_row("a")["state"], "working");
    wait_until("the turn's output", || rig.capture_screen("a").contains("tick"));
    rig.run_successfully("agent interrupt a");
    rig.wait_for_reason("a", "interrupted");
    assert_eq!(rig.send_prompt("a", "hello", "--wait"), "ok\n");
}

real_tests!(agent_list_at_question_dialog_shows_waiting_until_answered: gemini, opencode);
fn agent_list_at_question_dialog_shows_waiting_until_answered(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.send_prompt("a", "ASK: Which colour?", "");
    assert_eq!(rig.wait_for_state("a", "waiting")["reason"], "question");
    rig.run_successfully("agent answer a blue");
    rig.run_successfully("agent wait a");
}

real_tests!(agent_send_after_failed_and_retrying_turns_delivers_prompt: claude, codex, gemini, opencode);
fn agent_send_after_failed_and_retrying_turns_delivers_prompt(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.run_failing("agent send a 'FAIL: 400' --wait", 1, "AGENT_TURN_FAILED");
    rig.send_prompt("a", "FAIL: 500", "");
    rig.wait_for_reason("a", "retrying");
    rig.run_successfully("agent interrupt a");

    let prompt = rig.make_unique_text("after the interrupt");
    assert_eq!(rig.send_prompt("a", &prompt, "--wait"), "ok\n");
    let received_prompts = rig.find_model_prompts(&prompt);
    match rig.assistant {
        "claude" | "codex" => assert_eq!(received_prompts, [prompt]),
        _ => assert!(!received_prompts.is_empty()),
    }
}

real_tests!(agent_send_after_kill_during_turn_is_refused: claude, codex);
fn agent_send_after_kill_during_turn_is_refused(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.send_prompt("a", "SLEEP: 600", "");
    rig.kill_agent_process();
    rig.wait_for_state("a", "exited");
    rig.assert_prompt_refused("a", "touch marker", "AGENT_NOT_RUNNING");
}

real_tests!(agent_send_with_draft_is_refused: gemini, opencode);
fn agent_send_with_draft_is_refused(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.send_prompt("a", "hello", "--wait");
    rig.press_keys("a", "-l 'half a line'");
    rig.wait_for_reason("a", "draft");
    rig.assert_prompt_refused("a", "refused", "AGENT_HAS_DRAFT");
}
