//! Keeps text on screen in a popup until the user dismisses it.

use crate::common::error::Result;
use crate::plugin::terminal::wait_for_key;
use crate::process::Command;
use crate::ui;
use crate::ui::pager;

/// The rows that the prompt of [`wait_for_key`] occupies.
const FOOTER_ROWS: usize = 2;

/// Prints one line, and waits for a key.
pub fn show_message(message: &str) -> Result<()> {
    ui::print_output(message)?;
    wait_for_key()
}

/// Runs `command`, and shows its output as [`show_text`] does.
pub fn show_command_output(command: Command) -> Result<()> {
    show_text(&capture_colored_output(command)?)
}

/// Runs `command` with colour forced, if it is enabled. Returns its stdout, or its stderr if stdout is empty.
pub fn capture_colored_output(command: Command) -> Result<Vec<u8>> {
    let command = if pager::is_color_enabled() { command.with_env_variable("CLICOLOR_FORCE", "1") } else { command };
    let output = command.capture_output()?;
    Ok(if output.stdout.is_empty() { output.stderr.into() } else { output.stdout })
}

/// Shows `text`, in `less` if it is taller than the popup.
///
/// The user's own pager is not used: it may exit immediately on a short text, which would close the popup.
pub fn show_text(text: &[u8]) -> Result<()> {
    let line_count = text.iter().filter(|&&byte| byte == b'\n').count();
    let (_, row_count) = crossterm::terminal::size()?;
    if line_count + FOOTER_ROWS < usize::from(row_count) || which::which("less").is_err() {
        pager::show_in_pager(text, Some("cat"))?;
        return wait_for_key();
    }
    pager::show_in_pager(text, Some("LESS=R less --mouse"))
}
