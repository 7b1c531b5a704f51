//! The monitor's tmux calls. Each query also writes the badges that have changed, which saves a call.

use std::path::Path;

use strum::VariantArray;

use crate::agent::AgentState;
use crate::agent::state::capture::ServerCaptureResult;
use crate::common::error::Result;
use crate::common::time::Time;
use crate::tmux::CommandChain;
use crate::tmux::activity::{ActivityQuery, ActivitySnapshot};
use crate::tmux::panes::PaneTarget;
use crate::watchdog::badges::{PaneBadges, PublishedBadges, StatusCounts};
use crate::watchdog::monitor::AgentMonitor;
use crate::watchdog::observed_state::Badge;

/// The result of one call to a tmux server.
pub(super) struct ServerResponse {
    pub captures: ServerCaptureResult,
    /// `None` if the activity was not queried, or the server did not respond.
    pub activity: Option<ActivitySnapshot>,
}

impl AgentMonitor<'_> {
    /// Writes the changed badges, captures `targets`, and optionally queries the activity of all panes, in one call.
    pub(super) fn query_tmux_server(
        &mut self,
        socket: &Path,
        targets: &[PaneTarget],
        should_query_activity: bool,
    ) -> Result<ServerResponse> {
        let (mut chain, published_badges) = self.build_badge_commands(socket);
        let activity_query = should_query_activity.then(|| ActivityQuery::add_to_chain(&mut chain));
        let (output, captures) = match self.app.get_tmux_at_socket(socket)?.run_and_capture_panes(chain, targets) {
            Ok(response) => response.unzip(),
            Err(error) => return Ok(ServerResponse { captures: Err(format!("{error:#}")), activity: None }),
        };
        self.servers.entry(socket.to_owned()).or_default().published_badges = published_badges;
        let activity = activity_query.map(|query| query.parse_output(&output.unwrap_or_default()));
        Ok(ServerResponse { captures: Ok(captures), activity })
    }

    /// Writes the badges that have changed. A server that does not respond receives them at the next tick.
    pub fn publish_badges(&mut self) -> Result<()> {
        for socket in self.list_sockets() {
            let is_unresponsive = self
                .agents
                .values()
                .filter(|monitored| monitored.is_on_server(&socket))
                .all(|monitored| monitored.state == AgentState::Unknown);
            if is_unresponsive {
                continue;
            }
            let (chain, _) = self.build_badge_commands(&socket);
            if !chain.is_empty() {
                self.query_tmux_server(&socket, &[], false)?;
            }
        }
        Ok(())
    }

    /// Returns the commands that update the server's badges, and the values that it has after running them.
    fn build_badge_commands(&self, socket: &Path) -> (CommandChain, PublishedBadges) {
        let mut counts: StatusCounts =
            Badge::VARIANTS.iter().map(|badge| (badge.to_string(), 0)).chain(self.non_agent_counts.clone()).collect();
        counts.extend(self.pull_request_badges.counts.clone());
        let mut pane_badges = Vec::new();
        for monitored in self.agents.values().filter(|monitored| monitored.last_observed_state.is_some()) {
            let badge = monitored.get_badge();
            *counts.entry(badge.to_string()).or_default() += 1;
            if let Some(tab) = &monitored.agent.tab
                && tab.socket == socket
                && monitored.pane_activity.is_some()
            {
                let pull_request = self.pull_request_badges.labels.get(&monitored.agent.workspace).cloned();
                pane_badges.push((tab.to_pane_target(), PaneBadges { state: badge, pull_request }));
            }
        }
        let server = &self.servers[socket];
        let mut published_badges = server.published_badges.clone();
        let counts = server.is_plugin_loaded.then_some(&counts);
        let chain = published_badges.update_and_build_commands(&pane_badges, counts, Time::now());
        (chain, published_badges)
    }

    /// Clears the badges on all servers.
    pub fn clear_all_badges(&mut self) {
        for socket in self.list_sockets() {
            self.clear_server_badges(&socket);
        }
    }

    /// Clears the server's badges, and stops tracking it. A failure is only logged, because the badges expire.
    pub(super) fn clear_server_badges(&mut self, socket: &Path) {
        let Some(server) = self.servers.remove(socket) else { return };
        let result = self.app.get_tmux_at_socket(socket).and_then(|tmux| {
            for chain in server.published_badges.build_clear_commands() {
                tmux.query_server(&chain)?;
            }
            Ok(())
        });
        if let Err(error) = result {
            log::warn!("cannot clear the badges: {error:#}");
        }
    }
}
