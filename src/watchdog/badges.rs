//! Builds the commands that set the tmux options from which badges are drawn.
//!
//! Only changed values are written, because each write redraws the clients.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::common::id::LaunchId;
use crate::common::time::Time;
use crate::tmux::CommandChain;
use crate::tmux::panes::PaneTarget;
use crate::watchdog::observed_state::Badge;

/// The pane option that holds the agent's [`Badge`].
pub const STATE_OPTION: &str = "@inspan_state";
/// The pane option that holds the label of the pull request of the agent's workspace.
pub const PULL_REQUEST_OPTION: &str = "@inspan_pull_request";
/// The global option that holds the Unix time at which the other options expire.
pub const FRESH_UNTIL_OPTION: &str = "@inspan_fresh_until";
/// The prefix of the global options that hold the [`StatusCounts`].
pub const COUNT_OPTION_PREFIX: &str = "@inspan_count_";

const BADGE_VALIDITY_DURATION: Duration = Duration::from_secs(8);
const BADGE_RENEWAL_INTERVAL: Duration = Duration::from_secs(4);
/// tmux limits a call to 16 KB, and the same call also captures panes.
const MAX_CHAIN_BYTES: usize = 8_000;
/// Keeps a call that clears badges below tmux's limit.
const MAX_PANES_PER_CLEAR_CHAIN: usize = 70;

/// The numbers in the status line, by name.
pub type StatusCounts = BTreeMap<String, usize>;

/// The values of the options of one agent's pane.
#[derive(Clone, PartialEq)]
pub struct PaneBadges {
    pub state: Badge,
    /// It has only letters, digits, spaces and `+`, so it is safe in a tmux command and a format.
    pub pull_request: Option<String>,
}

/// The option values that were written to one tmux server.
#[derive(Clone, Default)]
pub struct PublishedBadges {
    pane_badges: HashMap<LaunchId, (PaneTarget, PaneBadges)>,
    counts: StatusCounts,
    renewed_at: Option<Time>,
}

impl PublishedBadges {
    /// Returns the commands that bring the server up to date, and records their values as written.
    ///
    /// Only the plugin reads the global options, so `counts` is `None` for a server without it.
    pub fn update_and_build_commands(
        &mut self,
        badges: &[(PaneTarget, PaneBadges)],
        counts: Option<&StatusCounts>,
        now: Time,
    ) -> CommandChain {
        let mut chain = CommandChain::default();
        self.update_pane_badges(&mut chain, badges);
        if let Some(counts) = counts {
            self.update_counts(&mut chain, counts);
            self.update_expiry(&mut chain, now);
        }
        chain
    }

    fn update_pane_badges(&mut self, chain: &mut CommandChain, badges: &[(PaneTarget, PaneBadges)]) {
        self.pane_badges.retain(|launch, _| badges.iter().any(|(target, _)| target.token == *launch));
        for (target, badge) in badges {
            let has_changed = self.pane_badges.get(&target.token).is_none_or(|(_, published)| published != badge);
            if has_changed && chain.count_bytes() < MAX_CHAIN_BYTES {
                add_pane_badge_command(chain, target, Some(badge.state), badge.pull_request.as_deref());
                self.pane_badges.insert(target.token.clone(), (target.clone(), badge.clone()));
            }
        }
    }

    fn update_counts(&mut self, chain: &mut CommandChain, counts: &StatusCounts) {
        for (name, count) in counts.iter().filter(|(name, count)| self.counts.get(*name) != Some(count)) {
            chain.add_command(["set", "-g", &format!("{COUNT_OPTION_PREFIX}{name}"), &count.to_string()]);
        }
        for name in self.counts.keys().filter(|name| !counts.contains_key(*name)) {
            chain.add_command(["set", "-gu", &format!("{COUNT_OPTION_PREFIX}{name}")]);
        }
        self.counts.clone_from(counts);
    }

    fn update_expiry(&mut self, chain: &mut CommandChain, now: Time) {
        // The system clock can move backwards.
        let is_renewal_due = self
            .renewed_at
            .is_none_or(|renewed_at| now.get_duration_since(renewed_at) >= BADGE_RENEWAL_INTERVAL || now < renewed_at);
        if is_renewal_due {
            let expiry_seconds = now.get_later_by(BADGE_VALIDITY_DURATION).0 / 1000;
            chain.add_command(["set", "-g", FRESH_UNTIL_OPTION, &expiry_seconds.to_string()]);
            self.renewed_at = Some(now);
        }
    }

    /// Returns the commands that unset all options, except the badges of exited agents, which remain correct.
    pub fn build_clear_commands(&self) -> Vec<CommandChain> {
        let mut global_chain = CommandChain::default();
        for name in self.counts.keys() {
            global_chain.add_command(["set", "-gu", &format!("{COUNT_OPTION_PREFIX}{name}")]);
        }
        if self.renewed_at.is_some() {
            global_chain.add_command(["set", "-gu", FRESH_UNTIL_OPTION]);
        }
        let get_final_state =
            |badges: &PaneBadges| Some(badges.state).filter(|state| matches!(state, Badge::Crashed | Badge::Exited));
        let changed_panes: Vec<&(PaneTarget, PaneBadges)> = self
            .pane_badges
            .values()
            .filter(|(_, badges)| get_final_state(badges).is_none() || badges.pull_request.is_some())
            .collect();
        let mut chains = vec![global_chain];
        for batch in changed_panes.chunks(MAX_PANES_PER_CLEAR_CHAIN) {
            let mut chain = CommandChain::default();
            for (target, badges) in batch {
                add_pane_badge_command(&mut chain, target, get_final_state(badges), None);
            }
            chains.push(chain);
        }
        chains.retain(|chain| !chain.is_empty());
        chains
    }
}

/// Adds a command that sets the pane's options, or unsets those that are `None`, if the pane has the same launch.
fn add_pane_badge_command(
    chain: &mut CommandChain,
    target: &PaneTarget,
    state: Option<Badge>,
    pull_request: Option<&str>,
) {
    let pane = target.pane.as_str();
    let format_set_command = |option: &str, value: Option<String>| match value {
        Some(value) => format!("set -pt {pane} {option} '{value}'"),
        None => format!("set -pt {pane} -u {option}"),
    };
    let commands = [
        format_set_command(STATE_OPTION, state.map(|state| state.to_string())),
        format_set_command(PULL_REQUEST_OPTION, pull_request.map(String::from)),
    ];
    chain.add_command(["if", "-F", "-t", pane, &target.format_token_condition(), &commands.join(" ; ")]);
}
