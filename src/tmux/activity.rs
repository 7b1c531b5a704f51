//! Queries the activity of all panes cheaply, to find those whose screens need to be captured.

use std::collections::HashMap;

use crate::common::id::{LaunchId, Nonce};
use crate::common::time::Time;
use crate::tmux::CommandChain;
use crate::tmux::panes::TOKEN_OPTION;

/// The server option that the plugin sets when it loads.
pub const PLUGIN_OPTION: &str = "@inspan_plugin";

/// The few properties of a pane that indicate a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PaneActivity {
    pub is_dead: bool,
    pub is_visible: bool,
    pub has_bell: bool,
    pub last_activity_at: Time,
}

/// The activity of every pane that inspan launched on one server.
#[derive(Default)]
pub struct ActivitySnapshot {
    pub panes: HashMap<LaunchId, PaneActivity>,
    pub is_plugin_loaded: bool,
}

/// An activity query within a longer command chain. Its nonce marks its lines in the output.
pub struct ActivityQuery(Nonce);

impl ActivityQuery {
    /// Appends the query to `chain`.
    pub fn add_to_chain(chain: &mut CommandChain) -> Self {
        let marker = Nonce::generate_random();
        let fields = format!(
            "#{{pane_dead}} #{{window_active_clients}} #{{window_bell_flag}} #{{window_activity}} #{{?{PLUGIN_OPTION},1,0}}"
        );
        chain.add_command([
            "list-panes",
            "-a",
            "-F",
            &format!("#{{?{TOKEN_OPTION},{marker} {fields} #{{{TOKEN_OPTION}}},}}"),
        ]);
        Self(marker)
    }

    /// Extracts the query's result from the output of the chain.
    pub fn parse_output(&self, output: &str) -> ActivitySnapshot {
        let mut snapshot = ActivitySnapshot::default();
        for row in output.lines().filter_map(|line| line.strip_prefix(self.0.as_str())) {
            if let [dead, client_count, bell, activity, plugin, token] = row.split_whitespace().collect::<Vec<_>>()[..]
                && let (Ok(token), Ok(activity)) = (token.parse(), activity.parse::<u32>())
            {
                let last_activity_at = Time((i64::from(activity) + 1) * 1000);
                snapshot.panes.insert(
                    token,
                    PaneActivity {
                        is_dead: dead == "1",
                        is_visible: client_count != "0",
                        has_bell: bell == "1",
                        last_activity_at,
                    },
                );
                snapshot.is_plugin_loaded = plugin == "1";
            }
        }
        snapshot
    }
}
