//! Measures how long an agent's screen has been unchanged.

use std::collections::HashMap;
use std::time::Duration;

use crate::agent::Agent;
use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::screen::Screen;
use crate::agent::state::inference::INACTIVITY_TIMEOUT;
use crate::common::id::LaunchId;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::tmux::pane_state::Pane;

/// The resolution of the activity timestamp that tmux reports.
const TMUX_ACTIVITY_RESOLUTION: Duration = Duration::from_secs(1);

/// The time since an agent's last output.
pub(super) struct Inactivity {
    /// The most precise value that this process can measure.
    pub measured: Duration,
    /// The value for state inference, which allows for the resolution of tmux's timestamp. A later command has only
    /// that timestamp, and must not report as working an agent that this process reported as idle.
    pub conservative: Duration,
}

/// Holds the latest screen of each launch, and the time at which it was first captured.
#[derive(Default)]
pub(super) struct ActivityTracker {
    last_screen_changes: HashMap<LaunchId, (Screen, Time)>,
}

impl ActivityTracker {
    /// Records `screen` as the screen of `launch` at `now`, and returns the inactivity of `pane`.
    ///
    /// `last_output_at` is the time of the last output according to sources other than this tracker.
    pub fn measure_inactivity(
        &mut self,
        launch: &LaunchId,
        screen: &Screen,
        pane: &Pane,
        last_output_at: Time,
        now: Time,
    ) -> Inactivity {
        let changed_at = match self.last_screen_changes.get(launch) {
            Some((previous_screen, changed_at)) if previous_screen == screen => *changed_at,
            _ => {
                self.last_screen_changes.insert(launch.clone(), (screen.clone(), now));
                now
            }
        };
        let margin = if pane.shares_window { Duration::ZERO } else { TMUX_ACTIVITY_RESOLUTION };
        Inactivity {
            measured: now.get_duration_since(changed_at.min(last_output_at)),
            conservative: now.get_duration_since(changed_at.get_later_by(margin).min(last_output_at)),
        }
    }

    /// Discards the screen of `launch`.
    pub fn remove_screen(&mut self, launch: &LaunchId) {
        self.last_screen_changes.remove(launch);
    }
}

/// Returns the time of the last output in `pane`, ignoring output that did not change the content, such as a redraw.
///
/// The content hash of an inactive screen is stored as a launch attribute, so that other processes can compare it.
pub(super) fn track_content_change(app: &AppContext, agent: &Agent, screen: &Screen, pane: &Pane, now: Time) -> Time {
    let attribute = LaunchAttribute::InactiveScreen;
    let hash_prefix = format!("{} ", screen.hash_content());
    let stored_value: Option<String> = attribute.read_value(app, agent);
    if let Some(timestamp) = stored_value.as_ref().and_then(|value| value.strip_prefix(&hash_prefix)?.parse().ok()) {
        return Time(timestamp).min(pane.last_activity_at);
    }
    if now.get_duration_since(pane.last_activity_at) >= INACTIVITY_TIMEOUT {
        let value = format_args!("{hash_prefix}{}", pane.last_activity_at.0);
        if let Err(error) = attribute.write_value(app, agent, value) {
            log::debug!("{error:#}");
        }
    } else if stored_value.is_some() {
        // Another process may have removed the file already.
        let _ = std::fs::remove_file(attribute.get_path(app, agent));
    }
    pane.last_activity_at
}
