//! Captures the panes of agents, with one tmux call per server regardless of the number of agents.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use crate::agent::Agent;
use crate::common::error::Result;
use crate::common::id::LaunchId;
use crate::context::app::AppContext;
use crate::tmux::Tmux;
use crate::tmux::pane_state::PaneCapture;
use crate::tmux::panes::PaneTarget;

/// The panes of one server by launch, `Ok(None)` if the server is not running, or the message of a failed query.
pub type ServerCaptureResult = Result<Option<HashMap<LaunchId, PaneCapture>>, String>;

/// The panes to capture on one tmux server.
pub(super) struct CaptureRequest {
    tmux: Tmux,
    targets: Vec<PaneTarget>,
}

/// Groups the panes of `agents` by server.
pub(super) fn build_capture_requests(app: &AppContext, agents: &[Agent]) -> Result<Vec<CaptureRequest>> {
    let mut targets_by_socket: BTreeMap<&Path, Vec<PaneTarget>> = BTreeMap::new();
    for tab in agents.iter().filter_map(|agent| agent.tab.as_ref()) {
        targets_by_socket.entry(&tab.socket).or_default().push(tab.to_pane_target());
    }
    targets_by_socket
        .into_iter()
        .map(|(socket, targets)| Ok(CaptureRequest { tmux: app.get_tmux_at_socket(socket)?, targets }))
        .collect()
}

/// Runs `requests`, and returns the results keyed by socket path.
pub(super) fn capture_servers(requests: &[CaptureRequest]) -> HashMap<PathBuf, ServerCaptureResult> {
    requests
        .iter()
        .map(|CaptureRequest { tmux, targets }| {
            let result = tmux.capture_panes(targets).map_err(|error| format!("{error:#}"));
            (tmux.get_socket().to_owned(), result)
        })
        .collect()
}
