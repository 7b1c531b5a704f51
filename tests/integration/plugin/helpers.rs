//! Drives the plugin through a real attached client.

use std::time::Instant;

use crate::support::*;

pub const PLUGIN_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/inspan.tmux");
/// The tmux commands that print all global options, hooks, key bindings and variables.
pub const SHOW_ALL_SETTINGS: &str =
    "show -g \\; show -gw \\; show -s \\; show-hooks -g \\; list-keys \\; show-environment -g";
/// The text that a popup shows while it waits to be closed.
pub const CLOSE_PROMPT: &str = "Press any key";

/// Creates an environment whose tmux.conf has `tmux_settings`, and then loads the plugin.
pub fn create_plugin_environment(tmux_settings: &str) -> TestEnvironment {
    let env = TestEnvironment::new();
    write_file(
        env.home.join(".tmux.conf"),
        format!("set -g status-interval 1\nset -g escape-time 0\n{tmux_settings}\nrun-shell {PLUGIN_SCRIPT}\n"),
    );
    env
}

/// Attaches a wide terminal to the session of `workspace`.
pub fn attach_terminal<'a>(env: &'a TestEnvironment, workspace: &str) -> TestTerminal<'a> {
    let terminal = TestTerminal::open_with_size(env, 150, 40);
    terminal.enter_line(&format!("inspan workspace open {workspace}"));
    terminal.wait_for_session(&format!("shop-{workspace}-"));
    terminal
}

#[track_caller]
pub fn wait_for_status_line(terminal: &TestTerminal, condition: impl Fn(&str) -> bool) {
    let started_at = Instant::now();
    wait_until("the status line", || {
        let line = terminal.get_status_line();
        assert!(started_at.elapsed() < WAIT_TIMEOUT / 2, "timed out with the status line: {line}");
        condition(&line)
    });
}

/// Enters the plugin's key table, and presses `key`.
pub fn press_plugin_key(terminal: &TestTerminal, key: &str) {
    terminal.press_keys("C-b a");
    terminal.wait_for_text("inspan: ? for the menu");
    terminal.press_keys(key);
}

/// Waits for a popup's [`CLOSE_PROMPT`], and closes the popup.
pub fn close_popup(terminal: &TestTerminal) {
    terminal.wait_for_text(CLOSE_PROMPT);
    terminal.press_keys("Space");
    wait_until("the popup to close", || !terminal.capture_screen().contains(CLOSE_PROMPT));
}
