//! The rules for an agent that has exited or has been launched again.

use std::mem;
use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::state::cause::StateCause;
use crate::common::time::format_age;
use crate::watchdog::decide::action::{AgentAlert, SupervisorAction};
use crate::watchdog::decide::input::AgentExitKind;
use crate::watchdog::decide::planner::ActionPlanner;
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::supervisor_state::{SupervisorState, WaitReason};

/// The restart count is reset if the agent ran this long after its last restart.
const HEALTHY_UPTIME_DURATION: Duration = Duration::from_secs(600);
/// A restart that has produced no new launch after this long has failed.
const RESUME_TIMEOUT: Duration = Duration::from_secs(20);
/// Each consecutive restart multiplies `watchdog.restart-delay-seconds` by this factor.
const RESTART_BACKOFF_FACTOR: u32 = 3;
const MAX_RESTART_BACKOFF_EXPONENT: u32 = 6;

impl ActionPlanner<'_> {
    /// Resets the state that belongs to the previous launch.
    pub fn handle_new_launch(&mut self) {
        let previous = mem::take(&mut self.state);
        if let Some(prompt) = previous.pending_prompt {
            self.actions.push(SupervisorAction::CancelPrompt(prompt));
        }
        self.state = SupervisorState {
            launched_at: self.input.launched_at,
            recent_prompt_times: previous.recent_prompt_times,
            last_reported_urgent_id: previous.last_reported_urgent_id,
            is_pickup_suspended: previous.is_pickup_suspended,
            ..SupervisorState::default()
        };
        let is_automatic_restart = previous.restart_count > 0
            && !previous.is_restart_disabled
            && self.input.launched_at.get_duration_since(previous.restarted_at) < RESUME_TIMEOUT;
        if is_automatic_restart {
            self.add_journal_entry(JournalPhase::Result, "it was resumed");
            self.state.restart_count = previous.restart_count;
            self.state.restarted_at = previous.restarted_at;
            self.state.continue_pending = previous.continue_pending;
        }
    }

    /// Reports the exit once, and resumes the agent if it crashed.
    pub fn handle_exit(&mut self, exit_kind: AgentExitKind) {
        self.state.flag = None;
        if !self.input.is_paused {
            self.state.wait_reason = None;
        }
        if self.try_mark_state_reported() {
            if self.input.state_entered_at.get_duration_since(self.state.restarted_at) > HEALTHY_UPTIME_DURATION {
                self.state.restart_count = 0;
            }
            self.state.continue_pending |=
                self.state.last_running_state == Some(AgentState::Working) && self.input.latest_turn.is_some();
            self.report_exit(exit_kind);
        }
        if exit_kind == AgentExitKind::Crashed && !self.state.is_restart_disabled {
            self.plan_restart();
        }
    }

    fn report_exit(&mut self, exit_kind: AgentExitKind) {
        match exit_kind {
            AgentExitKind::Stopped => {
                self.add_journal_entry(JournalPhase::Decide, "do not resume it, because it was stopped");
            }
            AgentExitKind::Quit | AgentExitKind::PaneClosed => {
                self.add_journal_entry(
                    JournalPhase::Decide,
                    "do not resume it, because it quit or its pane was closed",
                );
                if self.input.has_mailed_lead.is_some() {
                    self.notify_user_and_lead(AgentAlert::Closed { reason: self.input.reason.clone() });
                }
            }
            AgentExitKind::ServerLost => self.notify_user_and_lead(AgentAlert::ServerLost),
            // Of consecutive crashes, only the first is reported.
            AgentExitKind::Crashed if self.state.restart_count > 0 => {}
            AgentExitKind::Crashed => {
                self.notify_user_and_lead(AgentAlert::Crashed { reason: self.input.reason.clone() });
            }
        }
    }

    fn plan_restart(&mut self) {
        let max_restarts = self.settings.max_restarts;
        // An exit at a dialog is the result of the user's answer, such as "No" at a trust dialog.
        let has_exited_at_dialog = self.state.last_running_state == Some(AgentState::Waiting)
            && matches!(self.input.cause, StateCause::ExitStatus(_));
        if has_exited_at_dialog || max_restarts == 0 {
            self.state.is_restart_disabled = true;
            return;
        }
        let is_restart_in_progress = self.state.restarted_at >= self.input.state_entered_at
            && self.now.get_duration_since(self.state.restarted_at) < RESUME_TIMEOUT;
        if is_restart_in_progress {
            return;
        }

        let restart_count = self.state.restart_count;
        let delay = Duration::from_secs(self.settings.restart_delay_seconds.into())
            * RESTART_BACKOFF_FACTOR.pow(restart_count.min(MAX_RESTART_BACKOFF_EXPONENT));
        if restart_count >= max_restarts {
            self.state.is_restart_disabled = true;
            self.notify_user_and_lead(AgentAlert::RestartLimitReached { restart_count });
        } else if self.input.is_paused {
            self.set_wait_reason(WaitReason::Paused);
        } else if self.get_time_in_state() >= delay {
            let attempt = restart_count + 1;
            self.state.restart_count = attempt;
            self.state.restarted_at = self.now;
            let age = format_age(self.get_time_in_state());
            let message = format!("resume it, because it crashed {age} ago (attempt {attempt} of {max_restarts})");
            self.add_journal_entry(JournalPhase::Decide, message);
            self.actions.push(SupervisorAction::ResumeAgent);
        }
    }
}
