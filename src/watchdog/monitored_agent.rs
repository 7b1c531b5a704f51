//! The watchdog's in-memory record of one agent, and the rules for when to observe it again.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::agent::session::run::{AgentRun, RunPhase};
use crate::agent::{Agent, AgentState};
use crate::board::Card;
use crate::common::time::Time;
use crate::config::notify::NotificationTopic;
use crate::context::environment::get_inherited_environment;
use crate::mail::Address;
use crate::process::Environment;
use crate::tmux::activity::PaneActivity;
use crate::watchdog::decide::input::PendingMailSummary;
use crate::watchdog::notifier::Notification;
use crate::watchdog::observed_state::{Badge, LastObservedState};
use crate::watchdog::supervisor_state::{SupervisorState, WaitReason};

/// The longest time between observations, which detect changes without output, such as leaving raw mode.
const MAX_OBSERVATION_INTERVAL: Duration = Duration::from_secs(120);

/// Everything that the watchdog knows about one agent.
pub struct MonitoredAgent {
    pub agent: Agent,
    pub last_observed_state: Option<LastObservedState>,
    pub supervisor_state: SupervisorState,
    /// The state at the last observation. Unlike that of `last_observed_state`, it can be unknown.
    pub state: AgentState,
    pub is_safe_to_type: bool,
    pub run: Option<AgentRun>,
    /// `None` if the agent has no pane.
    pub pane_activity: Option<PaneActivity>,
    /// The name of the agent's tmux session.
    pub session_name: String,
    /// When the user last viewed the agent.
    pub viewed_at: Time,
    pub unread_input_since: Option<Time>,
    pub queued_prompt_count: usize,
    pub failed_prompt_count: usize,
    /// `None` if the summary must be loaded again.
    pub pending_mail: Option<PendingMailSummary>,
    /// The number of pending messages at the last decision.
    pub last_mail_count: usize,
    /// The card of the last pickup, which is released if its prompt is not delivered.
    pub claimed_card: Option<Card>,
    /// The input of the last decision is outdated.
    pub needs_decision: bool,
    /// The agent has checked in as blocked, and no turn has started since.
    pub has_reported_blocked: bool,
    /// The environment of the agent's process, with which it is restarted. It holds API keys, so it is never stored.
    pub environment: Option<Environment>,
    /// A prompt was postponed until after one more observation.
    pub recheck_requested: bool,
    /// `None` if there is no valid observation.
    pub observed_at: Option<Time>,
    /// Set while the screen does not yet match the phase that a hook has reported.
    pub screen_sync_deadline: Option<Instant>,
}

impl MonitoredAgent {
    /// Creates the record of an agent that has not been observed by this process, from its stored states.
    pub fn new(
        agent: Agent,
        last_observed_state: Option<LastObservedState>,
        supervisor_state: SupervisorState,
    ) -> Self {
        Self {
            agent,
            last_observed_state,
            supervisor_state,
            state: AgentState::Unknown,
            is_safe_to_type: false,
            run: None,
            pane_activity: None,
            session_name: String::new(),
            viewed_at: Time::default(),
            unread_input_since: None,
            queued_prompt_count: 0,
            failed_prompt_count: 0,
            pending_mail: None,
            last_mail_count: 0,
            claimed_card: None,
            needs_decision: false,
            has_reported_blocked: false,
            environment: None,
            recheck_requested: false,
            observed_at: None,
            screen_sync_deadline: None,
        }
    }

    /// Returns the badge for the last observation.
    pub fn get_badge(&self) -> Badge {
        let Some(observed) = &self.last_observed_state else { return Badge::Unknown };
        let is_flagged = self.supervisor_state.flag.is_some() || self.has_reported_blocked;
        observed.compute_badge(self.state, self.viewed_at, is_flagged)
    }

    /// Returns the agent's mail address.
    pub fn get_address(&self) -> Address {
        Address::from_agent(self.agent.name.clone(), self.agent.workspace.clone())
    }

    /// Returns the environment of the agent's process, or the watchdog's own if it could not be read.
    pub fn get_environment(&self) -> Environment {
        self.environment.clone().unwrap_or_else(get_inherited_environment)
    }

    /// Builds a notification whose subject is this agent.
    pub fn build_notification(&self, topic: NotificationTopic, text: String) -> Notification {
        Notification {
            topic,
            project: self.agent.project_name.clone(),
            subject: self.agent.name.to_string(),
            text,
            is_visible: self.is_visible(),
        }
    }

    /// Returns whether a tmux client shows the agent's pane.
    pub fn is_visible(&self) -> bool {
        self.pane_activity.is_some_and(|activity| activity.is_visible)
    }

    /// Returns whether the agent's tab is on the tmux server at `socket`.
    pub fn is_on_server(&self, socket: &Path) -> bool {
        self.agent.tab.as_ref().is_some_and(|tab| tab.socket == socket)
    }

    /// Returns whether the agent has crashed and will be resumed.
    pub fn is_restart_pending(&self) -> bool {
        self.get_badge() == Badge::Crashed && self.pane_activity.is_some() && !self.supervisor_state.is_restart_disabled
    }

    /// Returns whether elapsed time alone can change the next decision.
    pub fn needs_periodic_decision(&self) -> bool {
        self.supervisor_state.pending_prompt.is_some()
            || self.supervisor_state.wait_reason.is_some()
            || self.supervisor_state.flag.is_some()
            || self.is_restart_pending()
    }

    /// Returns whether the agent needs an observation or a decision before the next tick.
    pub fn needs_immediate_poll(&self) -> bool {
        self.screen_sync_deadline.is_some()
            || self.is_recheck_pending()
            || self.needs_decision
            || self.supervisor_state.wait_reason == Some(WaitReason::TurnJustEnded)
    }

    /// Returns whether nothing indicates that the last observation is outdated.
    pub fn is_observation_current(&self) -> bool {
        self.observed_at.is_some() && self.screen_sync_deadline.is_none()
    }

    /// Returns whether the screen must be captured. `tick_time` is `None` between ticks.
    pub fn is_observation_due(&self, tick_time: Option<Time>) -> bool {
        let Some(observed_at) = self.observed_at else { return true };
        let is_screen_sync_pending = self.screen_sync_deadline.is_some();
        let Some(tick_time) = tick_time else { return is_screen_sync_pending };
        let has_new_output = self.pane_activity.is_some_and(|activity| activity.last_activity_at > observed_at);
        let is_stable = matches!(self.state, AgentState::Idle | AgentState::Waiting)
            && !has_new_output
            && self.queued_prompt_count == 0
            && self.unread_input_since.is_none()
            // Leaving copy mode produces no output, so an agent with a postponed prompt is observed at every tick.
            && self.supervisor_state.wait_reason.is_none()
            && tick_time.get_duration_since(observed_at) < MAX_OBSERVATION_INTERVAL;
        observed_at < tick_time && (is_screen_sync_pending || (self.state != AgentState::Exited && !is_stable))
    }

    /// Returns whether the observed state agrees with the phase that the hooks last reported.
    pub fn matches_hook_phase(&self) -> bool {
        match self.run.as_ref().map(|run| run.phase) {
            Some(RunPhase::Working) => self.state == AgentState::Working,
            Some(RunPhase::Asking) => self.state == AgentState::Waiting,
            _ => self.state != AgentState::Working,
        }
    }

    /// Makes the next poll observe the agent.
    pub fn invalidate_observation(&mut self) {
        self.observed_at = None;
    }

    /// Requests one more observation before a prompt, because the user may have started to type since the last one.
    pub fn request_recheck(&mut self) {
        self.invalidate_observation();
        self.recheck_requested = true;
    }

    /// Returns whether the observation that [`Self::request_recheck`] requested is outstanding.
    pub fn is_recheck_pending(&self) -> bool {
        self.recheck_requested && self.observed_at.is_none()
    }

    /// Records that an observation failed at `now`. The next tick retries it.
    pub fn mark_state_unknown(&mut self, now: Time) {
        self.state = AgentState::Unknown;
        self.is_safe_to_type = false;
        self.observed_at = Some(now);
    }
}
