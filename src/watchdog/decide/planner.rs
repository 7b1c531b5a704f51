//! The working state of one decision, and the operations that its rules share.

use std::mem;
use std::time::Duration;

use crate::common::time::Time;
use crate::config::watchdog::WatchdogSettings;
use crate::watchdog::decide::action::{AgentAlert, SupervisorAction};
use crate::watchdog::decide::input::DecisionInput;
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::supervisor_state::{AttentionFlag, AttentionFlagKind, SupervisorState, WaitReason};

/// Accumulates the next state and the actions. No method has a side effect outside it.
pub struct ActionPlanner<'a> {
    pub state: SupervisorState,
    pub input: &'a DecisionInput,
    pub settings: &'a WatchdogSettings,
    pub now: Time,
    pub actions: Vec<SupervisorAction>,
}

impl ActionPlanner<'_> {
    /// Returns how long the agent has been in its current state.
    pub fn get_time_in_state(&self) -> Duration {
        self.now.get_duration_since(self.input.state_entered_at)
    }

    /// Plans a journal entry.
    pub fn add_journal_entry(&mut self, phase: JournalPhase, message: impl Into<String>) {
        self.actions.push(SupervisorAction::WriteJournal(phase, message.into()));
    }

    /// Plans a notification for the user.
    pub fn notify_user(&mut self, alert: AgentAlert) {
        self.add_journal_entry(JournalPhase::Act, format!("notify the user that it {alert}"));
        self.actions.push(SupervisorAction::NotifyUser(alert));
    }

    /// Plans a message to the agent's lead, if it has one.
    pub fn notify_lead(&mut self, alert: AgentAlert) {
        if self.input.has_mailed_lead.is_some() {
            self.add_journal_entry(JournalPhase::Act, format!("notify the lead that it {alert}"));
            self.actions.push(SupervisorAction::NotifyLead(alert));
        }
    }

    /// Plans both a notification for the user and a message to the lead.
    pub fn notify_user_and_lead(&mut self, alert: AgentAlert) {
        self.notify_user(alert.clone());
        self.notify_lead(alert);
    }

    /// Marks the current dialog or exit as reported. Returns `false` if it already was.
    pub fn try_mark_state_reported(&mut self) -> bool {
        let entered_at = self.input.state_entered_at;
        mem::replace(&mut self.state.reported_state_entered_at, entered_at) != entered_at
    }

    /// Sets a flag and sends `alert`, unless the agent has a flag of the same `kind` or is flagged as stuck.
    pub fn set_flag(&mut self, kind: AttentionFlagKind, since: Time, alert: AgentAlert) {
        if self.state.flag.as_ref().is_none_or(|flag| flag.kind != kind && flag.kind != AttentionFlagKind::Stuck) {
            self.state.flag = Some(AttentionFlag { kind, since, detail: alert.to_string() });
            self.notify_user_and_lead(alert);
        }
    }

    /// Removes the flag if it is of this `kind`.
    pub fn clear_flag(&mut self, kind: AttentionFlagKind) {
        self.state.flag.take_if(|flag| flag.kind == kind);
    }

    /// Records why an action is postponed, with a journal entry if the reason has changed.
    pub fn set_wait_reason(&mut self, reason: WaitReason) {
        if self.state.wait_reason.as_ref() != Some(&reason) && reason != WaitReason::TurnJustEnded {
            self.add_journal_entry(JournalPhase::Decide, format!("wait, because {reason}"));
        }
        self.state.wait_reason = Some(reason);
    }
}
