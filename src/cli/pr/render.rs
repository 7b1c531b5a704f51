//! The colors of a pull request in tables.

use comfy_table::Cell;

use crate::forge::types::{ChecksState, PullRequestState, ReviewState};
use crate::pull_request::summary::PullRequestSummary;
use crate::ui::table::{Color, build_cell};

/// Builds a cell with `text`, which is red if `summary` needs attention, and green if it is merged or has passed.
pub fn build_status_cell(text: impl ToString, summary: &PullRequestSummary) -> Cell {
    let cell = build_cell(text);
    match (summary.state.0, summary.checks.0, summary.review.0) {
        (Some(PullRequestState::Merged), ..) => cell.fg(Color::Green),
        (Some(PullRequestState::Closed), ..) => cell,
        (None, ..) | (_, Some(ChecksState::Failed), _) | (.., Some(ReviewState::ChangesRequested)) => {
            cell.fg(Color::Red)
        }
        (_, Some(ChecksState::Passed), _) => cell.fg(Color::Green),
        (_, Some(ChecksState::Pending), _) => cell.fg(Color::Yellow),
        _ => cell,
    }
}
