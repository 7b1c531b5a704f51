//! Captures the text of an agent's pane.

use crate::agent::Agent;
use crate::common::error::Result;
use crate::context::app::AppContext;

const MAX_RECENT_LINE_COUNT: usize = 5000;

/// Captures the screen and up to `max_line_count` lines of scrollback. Returns `None` if the pane is gone.
pub fn capture_output(app: &AppContext, agent: &Agent, max_line_count: Option<usize>) -> Result<Option<String>> {
    let Some(tab) = &agent.tab else { return Ok(None) };
    tab.get_tmux(app)?.capture_scrollback(&tab.to_pane_target(), max_line_count)
}

/// Captures the screen and the recent scrollback. Returns an empty string if the pane is gone.
pub fn capture_recent_output(app: &AppContext, agent: &Agent) -> Result<String> {
    Ok(capture_output(app, agent, Some(MAX_RECENT_LINE_COUNT))?.unwrap_or_default())
}
