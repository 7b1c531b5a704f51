//! Writes a command's result to stdout. A closed pipe is not an error.

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::common::error::Result;
use crate::common::text::strip_control_characters;

static IS_STDOUT_CLOSED: AtomicBool = AtomicBool::new(false);

/// Returns the number of columns and rows of stdout, if it is a terminal.
pub fn get_terminal_size() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then_some((size.ws_col.into(), size.ws_row.into()))
}

/// Returns whether the reader closed stdout before all output was written.
pub fn was_stdout_closed() -> bool {
    IS_STDOUT_CLOSED.load(Relaxed)
}

/// Prints `text` and a newline, without control characters.
pub fn print_output(text: impl Display) -> Result<()> {
    print_bytes(format!("{}\n", strip_control_characters(&text.to_string())).as_bytes())
}

/// Prints `bytes` unchanged.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    Ok(write_stdout(bytes)?)
}

/// Writes and flushes `bytes`, and records a closed pipe instead of failing.
pub(super) fn write_stdout(bytes: &[u8]) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {
            IS_STDOUT_CLOSED.store(true, Relaxed);
            Ok(())
        }
        result => result,
    }
}
