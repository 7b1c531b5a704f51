//! The rules that select the next automatic prompt and its route.

use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::common::text::format_count;
use crate::watchdog::decide::action::{AgentAlert, SupervisorAction};
use crate::watchdog::decide::planner::ActionPlanner;
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::supervisor_state::{AttentionFlagKind, AutomaticPrompt, PromptRoute, PromptTrigger, WaitReason};

/// The period to which `watchdog.max-wakes` applies.
const WAKE_LIMIT_WINDOW: Duration = Duration::from_secs(600);
/// How long prompts are postponed after the assistant reports a usage limit.
const USAGE_LIMIT_DELAY: Duration = Duration::from_secs(600);
/// A listener starts up to this long after the end of a turn.
const LISTENER_START_DELAY: Duration = Duration::from_millis(60);

impl ActionPlanner<'_> {
    /// Sends the automatic prompt that is due, or records why it is postponed.
    pub fn plan_automatic_prompt(&mut self) {
        let now = self.now;
        self.state.recent_prompt_times.retain(|&sent_at| now.get_duration_since(sent_at) < WAKE_LIMIT_WINDOW);
        // The input still counts the mail that this decision marks as announced.
        let is_mail_outdated =
            self.actions.iter().any(|action| matches!(action, SupervisorAction::MarkMailAnnounced(_)));
        if self.state.pending_prompt.is_some() || is_mail_outdated {
            return;
        }
        let Some(trigger) = self.select_trigger() else {
            self.state.wait_reason = None;
            self.clear_flag(AttentionFlagKind::WakeLimit);
            return;
        };

        let prompt_count = self.state.recent_prompt_times.len();
        let max_prompt_count = self.settings.max_wakes as usize;
        if prompt_count >= max_prompt_count && !self.is_user_mail_prompt(trigger) {
            self.set_flag(AttentionFlagKind::WakeLimit, now, AgentAlert::WakeLimitReached { prompt_count });
            return;
        }
        match self.select_route(trigger) {
            Ok(route) => {
                if prompt_count < max_prompt_count / 2 {
                    self.clear_flag(AttentionFlagKind::WakeLimit);
                }
                self.send_prompt(trigger, route);
            }
            Err(reason) => self.set_wait_reason(reason),
        }
    }

    /// Returns the trigger with the highest priority.
    fn select_trigger(&self) -> Option<PromptTrigger> {
        let can_claim_card =
            self.input.state == AgentState::Idle && !self.state.is_pickup_suspended && self.state.flag.is_none();
        if self.state.continue_pending {
            Some(PromptTrigger::Continue)
        } else if self.input.pending_mail.message_count > 0 {
            Some(PromptTrigger::Mail)
        } else if self.state.handoff_pending {
            Some(PromptTrigger::Reminder)
        } else if self.input.has_card && can_claim_card {
            Some(PromptTrigger::Pickup)
        } else {
            None
        }
    }

    /// Mail from the user is exempt from the wake limit and from the delay after a usage limit.
    fn is_user_mail_prompt(&self, trigger: PromptTrigger) -> bool {
        trigger == PromptTrigger::Mail && self.input.pending_mail.has_user_message
    }

    fn select_route(&self, trigger: PromptTrigger) -> Result<PromptRoute, WaitReason> {
        let input = self.input;
        match input.state {
            _ if input.is_paused => Err(WaitReason::Paused),
            _ if self.now < self.state.retry_at => Err(WaitReason::RetryDelay),
            _ if input.queued_prompt_count > 0 => Err(WaitReason::QueuedPrompt),
            AgentState::Idle => self.select_idle_route(trigger),
            AgentState::Working if input.routes.has_stop_hook && trigger == PromptTrigger::Mail => {
                Ok(PromptRoute::AtStop)
            }
            AgentState::Working => Err(WaitReason::Working),
            AgentState::Waiting => Err(WaitReason::DialogOpen),
            AgentState::Starting => Err(WaitReason::Starting),
            AgentState::Exited | AgentState::Unknown => Err(WaitReason::PaneInputBlocked),
        }
    }

    fn select_idle_route(&self, trigger: PromptTrigger) -> Result<PromptRoute, WaitReason> {
        let input = self.input;
        let idle_duration = self.get_time_in_state();
        let outcome = input.latest_turn.and_then(|turn| turn.outcome);
        let grace_period = Duration::from_secs(self.settings.interrupt_grace_seconds.into());
        let is_at_usage_limit = input.cause == StateCause::RateLimit && idle_duration < USAGE_LIMIT_DELAY;
        // A card is a task from the user, and an assistant would not treat a hook's message as one.
        let must_be_typed = trigger == PromptTrigger::Pickup;

        if outcome == Some(TurnOutcome::Interrupted) && idle_duration < grace_period {
            Err(WaitReason::InterruptGracePeriod)
        } else if is_at_usage_limit && !self.is_user_mail_prompt(trigger) {
            Err(WaitReason::UsageLimit)
        } else if !input.unread_input_duration.is_zero() {
            Err(WaitReason::UnreadInput)
        } else if input.routes.has_listener && !self.state.listener_failed && !must_be_typed {
            Ok(PromptRoute::Listener)
        } else if outcome.is_some() && idle_duration < LISTENER_START_DELAY {
            Err(WaitReason::TurnJustEnded)
        } else if input.is_safe_to_type {
            Ok(PromptRoute::Typed)
        } else if input.cause != StateCause::Draft {
            Err(WaitReason::PaneInputBlocked)
        } else if input.routes.has_native_queue && !must_be_typed {
            Ok(PromptRoute::NativeQueue)
        } else {
            Err(WaitReason::Draft)
        }
    }

    fn send_prompt(&mut self, trigger: PromptTrigger, route: PromptRoute) {
        let previous_turn_id = self.input.latest_turn.map_or(0, |turn| turn.id);
        self.state.pending_prompt = Some(AutomaticPrompt { trigger, route, sent_at: self.now, previous_turn_id });
        self.state.wait_reason = None;
        self.state.recent_prompt_times.push(self.now);
        let reason = match trigger {
            PromptTrigger::Continue => "a crash interrupted its turn".into(),
            PromptTrigger::Mail => {
                format!("it has {}", format_count(self.input.pending_mail.message_count, "new message"))
            }
            PromptTrigger::Reminder => "its turn ended without mail to the lead".into(),
            PromptTrigger::Pickup => "it is idle and has a card to do".into(),
        };
        self.add_journal_entry(JournalPhase::Decide, format!("send a {trigger}, because {reason}"));
        self.add_journal_entry(JournalPhase::Act, format!("send the {trigger} {route}"));
        self.actions.push(SupervisorAction::SendPrompt(trigger, route));
    }
}
