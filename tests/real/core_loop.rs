//! Delivers prompts to real assistants, and merges their work.

use crate::rig::{Rig, real_tests};
use crate::support::*;

real_tests!(workspace_lifecycle_from_first_prompt_ends_with_merged_branch: claude, codex);
fn workspace_lifecycle_from_first_prompt_ends_with_merged_branch(rig: &Rig) {
    let first_prompt = rig.make_unique_text("Fix the flaky login test");
    write_file(rig.home.join("task.md"), format!("{first_prompt}\nESCALATE: echo fixed > login.txt\n"));
    let directory = rig.create_workspace("login", &format!("--agent {} --prompt-file ../task.md", rig.assistant));
    rig.wait_for_state("login", "waiting");
    rig.assert_prompt_refused("login", "too early", "AGENT_AT_DIALOG");
    rig.accept_trust_dialog("login");

    rig.wait_for_reason("login", "permission");
    let refused_prompt = rig.make_unique_text("must not approve");
    rig.assert_prompt_refused("login", &refused_prompt, "AGENT_AT_DIALOG").assert_stderr_contains("(permission)");
    assert_eq!(rig.get_agent_row("login")["state"], "waiting");
    assert!(!directory.join("login.txt").exists());
    rig.accept_dialog("login");

    let second_prompt = rig.make_unique_text("Add a regression test");
    assert_eq!(rig.send_prompt("login", &second_prompt, "--wait"), "ok\n");
    let prompts = [&first_prompt, &second_prompt, &refused_prompt];
    assert_eq!(prompts.map(|prompt| rig.find_model_prompts(prompt).len()), [1, 1, 0]);
    assert_eq!(rig.run_git_in(&directory, ["status", "--short", "--ignored"]), "?? login.txt");

    rig.run_successfully("workspace diff login").assert_stdout_contains("+fixed");
    rig.run_successfully("workspace commit login -m 'Fix the login race'");
    rig.run_successfully("workspace merge login --yes");
    let agent_pid = rig.run_tmux("list-panes -a -F '#{pane_pid}'");
    rig.run_successfully("workspace remove login --yes");
    assert_eq!(read_file(rig.repo.join("login.txt")), "fixed\n");
    assert!(!directory.exists());
    assert!(!is_process_running(agent_pid));
}

real_tests!(agent_send_with_special_syntax_delivers_literal_text_once: claude, codex, gemini, opencode);
fn agent_send_with_special_syntax_delivers_literal_text_once(rig: &Rig) {
    let directory = rig.create_trusted_agent("a");
    let wrapping_line = format!("ID {}", "a long line that wraps ".repeat(30).trim_end());
    let many_lines = (0..10_000).map(|index| format!("line {index:05} of text\n")).collect::<String>() + "ID";
    let templates = [
        "!touch marker # ID",
        "/nosuch ID",
        "-ID;",
        "ID C:\\",
        "ID @README",
        "ID $sk",
        "ID 日本語 🙂",
        "ID\n\n1. Yes\n❯ x",
        "? ID",
        "# ID",
        &wrapping_line,
        &many_lines,
    ];
    for (index, template) in templates.into_iter().enumerate() {
        let id = rig.make_unique_text(&format!("text {index}"));
        let text = template.replace("ID", &id);
        write_file(rig.home.join("text"), &text);
        assert_eq!(rig.run_successfully("agent send a --file ../text --wait").stdout, "ok\n");
        let received_prompts = rig.find_model_prompts(&id);
        assert!(
            matches!(&received_prompts[..], [prompt] if prompt.contains(&text)),
            "template {index} was received as {:.300}",
            received_prompts.join("|")
        );
    }
    assert!(!directory.join("marker").exists());
}

real_tests!(agent_send_after_raw_clear_returns_reply: claude, codex, gemini, opencode);
fn agent_send_after_raw_clear_returns_reply(rig: &Rig) {
    rig.create_trusted_agent("a");
    rig.send_prompt("a", "hello", "--wait");
    rig.run_successfully("agent send a --raw /clear");
    assert_eq!(rig.send_prompt("a", "a new conversation", "--wait"), "ok\n");
}

real_tests!(agent_send_with_draft_of_attached_user_preserves_draft: claude, codex);
fn agent_send_with_draft_of_attached_user_preserves_draft(rig: &Rig) {
    // Trusting one worktree trusts the repository, so agent `a` shows no trust dialog.
    rig.create_trusted_agent("other");
    let terminal = TestTerminal::open_with_size(rig, 70, 24);
    let assistant = rig.assistant;
    terminal.enter_line(&format!("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=1 inspan workspace new a --agent {assistant}"));
    terminal.wait_for_session("shop-a-");
    assert_eq!(rig.send_prompt("a", "hello", "--wait"), "ok\n");

    let draft = rig.make_unique_text("half a line");
    terminal.press_keys(&format!("-l '{draft}'"));
    terminal.wait_for_text(&draft);
    rig.assert_prompt_refused("a", "refused", "AGENT_HAS_DRAFT");
    let queued_prompt = rig.make_unique_text("queued");
    rig.send_prompt("a", &queued_prompt, "--queue");

    rig.press_enter_until("a", || !rig.find_model_prompts(&draft).is_empty());
    rig.run_successfully("agent wait a");
    assert_eq!(rig.find_model_prompts(&draft), [draft]);
    assert_eq!(rig.find_model_prompts(&queued_prompt), [queued_prompt]);
    assert_eq!(rig.get_agent_row("other")["state"], "idle");
}

real_tests!(agent_start_with_user_hooks_keeps_them_active: claude);
fn agent_start_with_user_hooks_keeps_them_active(rig: &Rig) {
    let settings_path = rig.home.join(".claude/settings.json");
    let settings = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ~/ran"}]}]}}"#;
    write_file(&settings_path, settings);
    rig.create_trusted_agent("a");
    rig.send_prompt("a", "hello", "--wait");
    wait_until("the user's hook", || rig.home.join("ran").exists());
    assert_eq!(read_file(settings_path), settings);
}
