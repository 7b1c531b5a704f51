//! The plugin's keys and popups.

use super::helpers::*;
use crate::support::*;

/// Waits for `question`, and enters `answer`.
fn enter_answer(terminal: &TestTerminal, question: &str, answer: &str) {
    terminal.wait_for_text(question);
    terminal.enter_line(answer);
}

/// Presses `key`, waits for `expected_text` in its popup, and closes the popup.
fn assert_popup_shows(terminal: &TestTerminal, key: &str, expected_text: &str) {
    press_plugin_key(terminal, key);
    terminal.wait_for_text(expected_text);
    close_popup(terminal);
}

#[test]
fn keys_from_creation_to_removal_complete_workspace_lifecycle() {
    let env = create_plugin_environment("");
    let terminal = attach_terminal(&env, "main");
    press_plugin_key(&terminal, "w");
    enter_answer(&terminal, "Name of the new workspace", "my task");
    enter_answer(&terminal, "`my task`", "login");
    enter_answer(&terminal, "Assistant", "hook");
    enter_answer(&terminal, "First prompt", "RUN: echo fixed > 'a #{b} $c.txt'");
    close_popup(&terminal);
    env.run_successfully("agent wait login");

    press_plugin_key(&terminal, "s");
    enter_answer(&terminal, "shop/login", "log");
    terminal.wait_for_session("shop-login-");
    assert_popup_shows(&terminal, "d", "+fixed");

    press_plugin_key(&terminal, "c");
    enter_answer(&terminal, "Commit message", "-m \"it\"");
    terminal.wait_for_text("Committed 1 file");
    close_popup(&terminal);
    assert_popup_shows(&terminal, "c", "Nothing to commit");

    press_plugin_key(&terminal, "m");
    enter_answer(&terminal, "[y/N]", "y");
    terminal.wait_for_text("Merged `login`");
    enter_answer(&terminal, "What now", "");
    close_popup(&terminal);
    assert_popup_shows(&terminal, "e", "workspace.merged");
    assert_popup_shows(&terminal, "b", "1 prompt");
    assert_eq!(env.run_git("log -1 --format=%s login"), "-m \"it\"");
    assert_eq!(env.get_received_bytes("login"), "");

    press_plugin_key(&terminal, "t");
    wait_for_status_line(&terminal, |line| line.contains("shell*"));
    press_plugin_key(&terminal, "f");
    terminal.wait_for_text("transcripts/");
    press_plugin_key(&terminal, "D");
    enter_answer(&terminal, "Remove `login`", "y");
    terminal.wait_for_session("shop-main-");
    wait_until("the removal", || env.list_branches() == ["main"]);
}

#[test]
fn restore_key_with_shelved_and_removed_workspaces_restores_each() {
    let env = create_plugin_environment("");
    env.run_successfully("script set setup 'echo all set'");
    let directory = env.create_workspace("shelved", "");
    write_file(directory.join("notes.txt"), "my notes");
    env.create_workspace("removed", "");
    env.run_successfully("workspace shelve shelved --yes");
    env.run_successfully("workspace remove removed --yes");
    let terminal = attach_terminal(&env, "main");
    for name in ["removed", "shelved"] {
        press_plugin_key(&terminal, "u");
        enter_answer(&terminal, &format!("shop/{name}"), name);
        terminal.wait_for_session(&format!("shop-{name}-"));
        close_popup(&terminal);
    }
    wait_until("the setup script", || env.run_successfully("workspace logs shelved").stdout.contains("all set"));
    assert_eq!(read_file(directory.join("notes.txt")), "my notes");
    assert_popup_shows(&terminal, "u", "no workspace is shelved");
}

#[test]
fn logs_and_show_keys_with_setup_script_display_it() {
    let env = create_plugin_environment("");
    env.run_successfully("script set setup 'echo all set'");
    env.create_workspace("a", "");
    wait_until("the setup script", || env.run_successfully("workspace logs a").stdout.contains("all set"));
    let terminal = attach_terminal(&env, "a");
    assert_popup_shows(&terminal, "l", "── setup");
    assert_popup_shows(&terminal, "I", "echo all set");
}

#[test]
fn open_file_key_with_changed_file_lists_it_first() {
    let mut env = create_plugin_environment("");
    write_script(env.home.join("editor"), "echo \"editing $(cat \"$1\")\"; sleep 600");
    env.variables.insert("EDITOR".into(), env.home.join("editor").display().to_string());
    write_file(env.create_workspace("a", "").join("z -new.txt"), "my notes");
    let terminal = attach_terminal(&env, "a");
    press_plugin_key(&terminal, "v");
    terminal.wait_for_text("> z -new.txt  (changed)");
    terminal.wait_for_text("README");
    terminal.press_keys("Enter");
    terminal.wait_for_text("editing my notes");
}

#[test]
fn popups_at_80_columns_show_commands_untruncated() {
    let env = create_plugin_environment("");
    let commit = env.commit_file(&env.create_workspace("shopping-cart", ""), "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    env.run_successfully("workspace conflicts");
    let terminal = TestTerminal::open_with_size(&env, 80, 24);
    terminal.enter_line("inspan workspace open shopping-cart");
    terminal.wait_for_session("shop-shopping-cart-");
    let base_commit = env.run_git(&format!("rev-parse {commit}~"));
    for (key, expected_text, unexpected_text) in
        [("i", "inspan workspace sync", "…"), ("D", "m merges", " -C "), ("e", "created", &base_commit[..11])]
    {
        press_plugin_key(&terminal, key);
        let screen = terminal.wait_for_text(CLOSE_PROMPT);
        assert!(screen.contains(expected_text) && !screen.contains(unexpected_text), "{screen}");
        close_popup(&terminal);
    }
    press_plugin_key(&terminal, "f");
    terminal.wait_for_text("shopping-cart-shell.txt");
}

#[test]
fn menu_with_tmux_mouse_on_or_off_accepts_clicks() {
    for mouse_setting in ["on", "off"] {
        let env = create_plugin_environment(&format!("set -g mouse {mouse_setting}"));
        env.create_workspace("target", "");
        let terminal = attach_terminal(&env, "main");
        press_plugin_key(&terminal, "?");
        terminal.wait_for_text("Switch workspace");
        assert_eq!(terminal.run_tmux("display -p '#{mouse_any_flag}'"), "1");
        terminal.send_click("Switch workspace");
        terminal.send_click("shop/target");
        terminal.wait_for_session("shop-target-");
    }
}

#[test]
fn merge_key_in_primary_checkout_shows_error_in_popup() {
    let env = create_plugin_environment("");
    let terminal = attach_terminal(&env, "main");
    assert_popup_shows(&terminal, "m", "error: `main` is the primary checkout");
    assert_eq!(env.run_tmux("list-panes -a -F '#{pane_in_mode}'"), "0");
}

#[test]
fn next_key_with_invalid_config_shows_error_without_expanding_formats() {
    let env = create_plugin_environment("");
    let terminal = attach_terminal(&env, "main");
    write_file(env.get_config_path(), "#(touch ~/ran) 100%d\n[broken");
    press_plugin_key(&terminal, "n");
    terminal.wait_for_text("config.toml is not valid");
    assert!(!env.home.join("ran").exists());
    assert_eq!(env.run_tmux("list-panes -a -F '#{pane_in_mode}'"), "0");
}
