//! Installs the plugin's options, status line formats and key bindings in a tmux server.

use strum::VariantArray;

use crate::common::error::{Diagnostic, Result, define_error_codes, get_error_hint};
use crate::common::text::quote_shell_path;
use crate::context::app::AppContext;
use crate::plugin::action::PluginAction;
use crate::plugin::formats;
use crate::plugin::formats::{FLEET_OPTION, WINDOW_BADGE_OPTION};
use crate::plugin::origin::find_plugin_server;
use crate::tmux::activity::PLUGIN_OPTION;
use crate::tmux::{CommandChain, Tmux, escape_format};
use crate::{process, ui};

define_error_codes! {
    /// No tmux server is running into which the plugin could be loaded.
    PLUGIN_SERVER_NOT_RUNNING: Failed,
    /// The plugin's default key is already bound in tmux, and `@inspan_key` names no other.
    PLUGIN_KEY_ALREADY_BOUND: Failed,
}

const KEY_TABLE: &str = "inspan";
const DEFAULT_KEY: &str = "a";
/// The user's choice of the key that enters [`KEY_TABLE`].
const KEY_OPTION: &str = "@inspan_key";
/// The user sets this to `off` to keep the status line unchanged.
const STATUS_OPTION: &str = "@inspan_status";
/// Holds the key that the previous load bound, so that a load with another key can unbind it.
const BOUND_KEY_OPTION: &str = "@inspan_bound_key";
/// Holds the `status-right-length` that the previous load set.
const APPLIED_LENGTH_OPTION: &str = "@inspan_set_length";
/// The columns added to `status-right-length`, which would otherwise truncate the summary.
const SUMMARY_WIDTH: usize = 100;
/// The largest `status-right-length` that tmux accepts.
const MAX_STATUS_LENGTH: usize = i16::MAX as usize;

/// Loads the plugin into the enclosing tmux server, or else the configured one. It is idempotent.
pub fn load_plugin() -> Result<()> {
    let tmux = match find_plugin_server()? {
        Some(tmux) => tmux,
        None => AppContext::from_environment()?.get_tmux()?,
    };
    let Err(error) = configure_server(&tmux) else { return Ok(()) };

    let is_inside_tmux = std::env::var_os("TMUX").is_some();
    if !is_inside_tmux && let Ok(None) = tmux.query_server(&CommandChain::from_command(["list-sessions"])) {
        let hint = "add `run-shell 'inspan plugin load'` to tmux.conf, and it loads whenever tmux starts";
        return Err(Diagnostic::new(PLUGIN_SERVER_NOT_RUNNING, "no tmux server is running").with_hint(hint).into());
    }
    // tmux shows only the stdout of a command that tmux.conf runs.
    if is_inside_tmux && !ui::is_interactive() {
        let hint = get_error_hint(&error).unwrap_or_default();
        let _ = ui::print_output(format_args!("inspan: {error:#}; {hint}")); // `error` takes precedence
    }
    Err(error)
}

fn configure_server(tmux: &Tmux) -> Result<()> {
    let mut chain = CommandChain::from_command(["set", "-g", PLUGIN_OPTION, "on"]);
    for (name, value) in formats::list_default_options() {
        chain.add_command(["set", "-goq", &name, &value]);
    }
    for (name, value) in formats::build_format_options() {
        chain.add_command(["set", "-g", name, &value]);
    }
    tmux.run_chain(&chain)?;
    if read_global_option(tmux, STATUS_OPTION)? != "off" {
        add_to_status_line(tmux)?;
    }
    bind_actions(tmux)?;
    bind_entry_key(tmux)
}

/// Returns the value of the global option `name`, which is empty if the option is unset.
fn read_global_option(tmux: &Tmux, name: &str) -> Result<String> {
    tmux.run_chain(&CommandChain::from_command(["show", "-gqv", name]))
}

/// Adds the summary and the window badges to the status line, except where the user's formats already have them.
fn add_to_status_line(tmux: &Tmux) -> Result<()> {
    let mut chain = CommandChain::default();
    let status_right = read_global_option(tmux, "status-right")?;
    let status_left = read_global_option(tmux, "status-left")?;
    let status_format = read_global_option(tmux, "status-format")?;
    if ![&status_right, &status_left, &status_format].iter().any(|format| format.contains(FLEET_OPTION)) {
        chain.add_command(["set", "-g", "status-right", &format!("#{{T:{FLEET_OPTION}}}{status_right}")]);
        // A reload of tmux.conf can reset the format and keep the length that the previous load set.
        let current_length: usize = read_global_option(tmux, "status-right-length")?.parse()?;
        if read_global_option(tmux, APPLIED_LENGTH_OPTION)? != current_length.to_string() {
            let new_length = (current_length + SUMMARY_WIDTH).min(MAX_STATUS_LENGTH).to_string();
            chain.add_command(["set", "-g", "status-right-length", &new_length]);
            chain.add_command(["set", "-g", APPLIED_LENGTH_OPTION, &new_length]);
        }
    }
    for name in ["window-status-format", "window-status-current-format"] {
        let format = read_global_option(tmux, name)?;
        if !format.contains(WINDOW_BADGE_OPTION) {
            chain.add_command(["set", "-g", name, &insert_window_badge(&format)]);
        }
    }
    if !chain.is_empty() {
        tmux.run_chain(&chain)?;
    }
    Ok(())
}

/// Inserts the badge directly after the window's name in `format`, which keeps it inside a theme's decoration.
fn insert_window_badge(format: &str) -> String {
    let find_end = |placeholder: &str| format.rfind(placeholder).map(|index| index + placeholder.len());
    let index = find_end("#W").or_else(|| find_end("#{window_name}")).unwrap_or(format.len());
    let (prefix, suffix) = format.split_at(index);
    format!("{prefix}#{{T:{WINDOW_BADGE_OPTION}}}{suffix}")
}

fn bind_actions(tmux: &Tmux) -> Result<()> {
    let executable = escape_format(&quote_shell_path(&process::get_current_executable()?));
    let mut chain = CommandChain::default();
    let mut add_binding = |key: &str, action: PluginAction| {
        let command = format!("{executable} plugin key {action} '#{{pane_id}}' #{{q:client_name}}");
        chain.add_command(["bind", "-T", KEY_TABLE, "-N", action.get_title(), key, "run-shell", "-b", &command]);
    };
    for &action in PluginAction::VARIANTS {
        add_binding(&action.get_key().to_string(), action);
    }
    add_binding("Space", PluginAction::Menu);
    // A key that the table lacks would otherwise fall through to the root table.
    chain.add_command(["bind", "-T", KEY_TABLE, "Any", "display-message", "inspan: no such key; ? lists them"]);
    chain.add_command(["bind", "-T", KEY_TABLE, "Escape", "refresh-client", "-S"]);
    tmux.run_chain(&chain)?;
    Ok(())
}

/// Binds the key that enters [`KEY_TABLE`]. Only a key that the user chose may replace an existing binding.
fn bind_entry_key(tmux: &Tmux) -> Result<()> {
    let configured_key = read_global_option(tmux, KEY_OPTION)?;
    let previous_key = read_global_option(tmux, BOUND_KEY_OPTION)?;
    let key = if configured_key.is_empty() { DEFAULT_KEY } else { &configured_key };
    let entry_command = format!("switch-client -T {KEY_TABLE}");
    if !previous_key.is_empty() && previous_key != key && read_binding(tmux, &previous_key).contains(&entry_command) {
        tmux.run_chain(&CommandChain::from_command(["unbind", "-T", "prefix", &previous_key]))?;
    }
    let current_binding = read_binding(tmux, key);
    if configured_key.is_empty() && !current_binding.is_empty() && !current_binding.contains(&entry_command) {
        let message = format!("prefix `{key}` is already bound, so inspan has no key");
        let hint = format!("choose one with `set -g {KEY_OPTION} KEY` above the plugin's line in tmux.conf");
        return Err(Diagnostic::new(PLUGIN_KEY_ALREADY_BOUND, message).with_hint(hint).into());
    }
    let mut chain = CommandChain::default();
    chain.add_command(["bind", "-T", "prefix", "-N", "inspan", key, "switch-client", "-T", KEY_TABLE]);
    chain.add_command(["set", "-g", BOUND_KEY_OPTION, key]);
    tmux.run_chain(&chain)?;
    Ok(())
}

/// Returns the binding of `key` in the prefix table. It is empty for an unbound key, for which `list-keys` fails.
fn read_binding(tmux: &Tmux, key: &str) -> String {
    tmux.run_chain(&CommandChain::from_command(["list-keys", "-T", "prefix", key])).unwrap_or_default()
}
