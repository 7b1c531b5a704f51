//! Prints a log line by line, for the commands that have `--follow`.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::ui;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const DEFAULT_LINE_COUNT: u32 = 50;

/// Returns the default of `--lines`: a fixed count on a terminal or with `--follow`, and no limit otherwise.
pub fn get_default_limit(context: &CliContext, is_following: bool) -> Option<u32> {
    (context.can_switch_client() || is_following).then_some(DEFAULT_LINE_COUNT)
}

/// Prints one line for each row: JSON with `--json`, and the result of `format_row` otherwise.
pub fn print_rows<T: Serialize>(context: &CliContext, rows: &[T], format_row: impl Fn(&T) -> String) -> Result<()> {
    if context.is_json {
        return ui::print_json_lines(rows);
    }
    if rows.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> = rows.iter().map(|row| format_row(row).trim_end().replace('\n', " ")).collect();
    ui::print_output(lines.join("\n"))
}

/// Prints `rows`, and then the rows that `poll_rows` returns, until the reader closes stdout.
pub fn follow_rows<T: Serialize>(
    context: &CliContext,
    mut rows: Vec<T>,
    format_row: impl Fn(&T) -> String,
    mut poll_rows: impl FnMut() -> Result<Vec<T>>,
) -> Result<()> {
    loop {
        print_rows(context, &rows, &format_row)?;
        if wait_for_stdout_close(POLL_INTERVAL) {
            return Ok(());
        }
        rows = poll_rows()?;
    }
}

/// Returns `true` as soon as the reader closes stdout, or `false` after `timeout`.
fn wait_for_stdout_close(timeout: Duration) -> bool {
    let stdout = std::io::stdout();
    // With no events requested, `poll` reports only an error or a hang-up.
    let mut descriptors = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut descriptors, Timespec::try_from(timeout).ok().as_ref()).is_ok_and(|ready_count| ready_count > 0)
}
