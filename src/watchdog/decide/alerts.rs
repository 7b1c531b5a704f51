//! The rules that detect when a running agent needs the user or its lead.

use std::mem;
use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::watchdog::decide::action::AgentAlert;
use crate::watchdog::decide::planner::ActionPlanner;
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::supervisor_state::{AttentionFlagKind, PromptTrigger};

/// An agent that leaves input unread for this long is stuck.
const UNREAD_INPUT_TIMEOUT: Duration = Duration::from_secs(10);

impl ActionPlanner<'_> {
    /// Notifies the user of new urgent mail for an agent that cannot be woken.
    pub fn report_urgent_mail(&mut self) {
        let input = self.input;
        let urgent_id = input.pending_mail.latest_urgent_id;
        let has_new_urgent_mail = urgent_id > mem::replace(&mut self.state.last_reported_urgent_id, urgent_id);
        let can_be_woken =
            input.state == AgentState::Idle && (input.is_safe_to_type || input.routes.has_listener) && !input.is_paused;
        if has_new_urgent_mail && !can_be_woken {
            self.notify_user(AgentAlert::UrgentMailUndelivered { state: input.state });
        }
    }

    /// Notifies the lead once for each dialog.
    pub fn report_open_dialog(&mut self) {
        if self.input.state == AgentState::Waiting && self.try_mark_state_reported() {
            self.notify_lead(AgentAlert::DialogOpen { reason: self.input.reason.clone() });
        }
    }

    /// Handles the end of each turn once, and checks that a team's worker has mailed its lead.
    pub fn handle_turn_end(&mut self) {
        let input = self.input;
        if input.state == AgentState::Working {
            self.clear_flag(AttentionFlagKind::NoHandoff);
        }
        let Some(turn) = input.latest_turn else { return };
        let Some(outcome) = turn.outcome else { return };
        // A short turn can end before it is attributed to the reminder.
        let is_reminder_pending =
            self.state.pending_prompt.is_some_and(|prompt| prompt.trigger == PromptTrigger::Reminder);
        if input.state != AgentState::Idle || turn.id <= self.state.last_handled_turn_id || is_reminder_pending {
            return;
        }

        self.state.last_handled_turn_id = turn.id;
        self.clear_flag(AttentionFlagKind::NoHandoff);
        self.state.is_pickup_suspended =
            outcome != TurnOutcome::Finished || (self.state.is_pickup_suspended && turn.is_automatic);
        self.state.continue_pending &= turn.is_automatic;
        let message = match input.has_mailed_lead {
            None => format!("its turn ended: {outcome}"),
            Some(true) => format!("its turn ended: {outcome}; it mailed the lead"),
            Some(false) => format!("its turn ended: {outcome}; it did not mail the lead"),
        };
        self.add_journal_entry(JournalPhase::Stop, message);
        self.check_handoff(outcome);
    }

    /// Schedules a reminder for a worker that did not mail its lead, or flags it if it has already had one.
    fn check_handoff(&mut self, outcome: TurnOutcome) {
        let was_reminded = mem::take(&mut self.state.was_reminded);
        self.state.handoff_pending = false;
        if self.input.has_mailed_lead != Some(false) {
            return;
        }
        match outcome {
            TurnOutcome::Interrupted => {}
            TurnOutcome::Error => self.notify_lead(AgentAlert::ErrorWithoutHandoff),
            TurnOutcome::Finished if was_reminded => {
                self.set_flag(AttentionFlagKind::NoHandoff, self.now, AgentAlert::ReminderIgnored);
            }
            TurnOutcome::Finished => self.state.handoff_pending = true,
        }
    }

    /// Sets or clears the flag of an agent that reads no input or produces no output.
    pub fn detect_stall(&mut self) {
        let input = self.input;
        let stall_timeout = Duration::from_secs(self.settings.stuck_after_seconds.into());
        let is_waiting_for_api = matches!(input.cause, StateCause::RateLimit | StateCause::Retrying);
        if input.unread_input_duration >= UNREAD_INPUT_TIMEOUT {
            let since = self.now.get_earlier_by(input.unread_input_duration);
            self.set_flag(AttentionFlagKind::Stuck, since, AgentAlert::InputUnread);
        } else if input.stall_duration >= stall_timeout && !is_waiting_for_api {
            let since = self.now.get_earlier_by(input.stall_duration);
            self.set_flag(AttentionFlagKind::Stuck, since, AgentAlert::TurnStalled);
        } else if input.unread_input_duration.is_zero() {
            self.clear_flag(AttentionFlagKind::Stuck);
        }
    }
}
