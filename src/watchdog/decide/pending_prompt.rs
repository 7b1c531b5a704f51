//! The rules for an automatic prompt that was sent: confirm its delivery, cancel it, or keep waiting.

use std::time::Duration;

use crate::agent::AgentState;
use crate::common::time::format_age;
use crate::watchdog::decide::action::SupervisorAction;
use crate::watchdog::decide::input::{DecisionInput, TurnSummary};
use crate::watchdog::decide::planner::ActionPlanner;
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::supervisor_state::{AutomaticPrompt, PromptRoute, PromptTrigger};

const PROMPT_RETRY_DELAY: Duration = Duration::from_secs(30);
const LISTENER_DELIVERY_TIMEOUT: Duration = Duration::from_secs(15);
const NATIVE_QUEUE_DELIVERY_TIMEOUT: Duration = Duration::from_secs(60);
/// The prompt queue and the turns are in different databases, so a prompt can leave the queue before its turn is read.
const TYPED_DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);
/// A queued prompt that cannot be typed after this long is canceled, because another route may be available.
const TYPING_START_TIMEOUT: Duration = Duration::from_secs(1);

enum DeliveryStatus {
    InProgress,
    Delivered(TurnSummary),
    /// The prompt is no longer needed, or its route is no longer usable. This does not count as a failure.
    Obsolete,
    TimedOut,
}

impl ActionPlanner<'_> {
    /// Updates the pending prompt, if there is one.
    pub fn track_pending_prompt(&mut self) {
        let Some(prompt) = self.state.pending_prompt else { return };
        // If another turn started first, the timeout runs from the end of that turn.
        let has_later_turn = self.input.latest_turn.is_some_and(|turn| turn.id > prompt.previous_turn_id);
        let waiting_since =
            if has_later_turn { prompt.sent_at.max(self.input.state_entered_at) } else { prompt.sent_at };
        let elapsed = self.now.get_duration_since(waiting_since);

        match determine_delivery_status(self.input, prompt, has_later_turn, elapsed) {
            DeliveryStatus::InProgress => {}
            DeliveryStatus::Delivered(turn) => self.handle_prompt_delivered(prompt, turn),
            DeliveryStatus::Obsolete => {
                self.cancel_prompt(prompt);
                self.state.recent_prompt_times.retain(|&sent_at| sent_at != prompt.sent_at);
                self.add_journal_entry(JournalPhase::Result, format!("the {} was canceled", prompt.trigger));
            }
            DeliveryStatus::TimedOut => {
                self.cancel_prompt(prompt);
                if prompt.route == PromptRoute::Listener {
                    // A later turn may have consumed the prompt, in which case the listener works.
                    self.state.listener_failed = !has_later_turn;
                    self.state.retry_at = self.now;
                } else {
                    self.state.retry_at = self.now.get_later_by(PROMPT_RETRY_DELAY);
                }
                let message = format!("the {} began no turn in {}", prompt.trigger, format_age(elapsed));
                self.add_journal_entry(JournalPhase::Result, message);
            }
        }
    }

    fn cancel_prompt(&mut self, prompt: AutomaticPrompt) {
        self.state.pending_prompt = None;
        self.actions.push(SupervisorAction::CancelPrompt(prompt));
    }

    fn handle_prompt_delivered(&mut self, prompt: AutomaticPrompt, turn: TurnSummary) {
        self.state.pending_prompt = None;
        let latency = turn.started_at.get_duration_since(prompt.sent_at);
        let message = format!("the {} began a turn after {} ms", prompt.trigger, latency.as_millis());
        self.add_journal_entry(JournalPhase::Result, message);
        match prompt.trigger {
            PromptTrigger::Mail => {
                self.actions.push(SupervisorAction::MarkMailAnnounced(turn.started_at.max(prompt.sent_at)));
            }
            PromptTrigger::Reminder => {
                self.state.handoff_pending = false;
                self.state.was_reminded = true;
            }
            PromptTrigger::Continue => self.state.continue_pending = false,
            PromptTrigger::Pickup => {}
        }
    }
}

fn determine_delivery_status(
    input: &DecisionInput,
    prompt: AutomaticPrompt,
    has_later_turn: bool,
    elapsed: Duration,
) -> DeliveryStatus {
    let has_exited = input.exit_kind.is_some();
    // While a typed prompt is in the queue, a new turn does not confirm it.
    if prompt.route == PromptRoute::Typed {
        if input.is_typing_prompt && !has_exited {
            return DeliveryStatus::InProgress;
        }
        if input.queued_prompt_count > 0 {
            let can_be_typed =
                (input.is_safe_to_type || elapsed < TYPING_START_TIMEOUT) && !input.is_paused && !has_exited;
            return if can_be_typed { DeliveryStatus::InProgress } else { DeliveryStatus::Obsolete };
        }
    }
    if let Some(turn) = input.automatic_turn.filter(|turn| turn.id > prompt.previous_turn_id) {
        return DeliveryStatus::Delivered(turn);
    }
    let timeout = match prompt.route {
        PromptRoute::AtStop => {
            let is_in_turn = matches!(input.state, AgentState::Working | AgentState::Waiting);
            let is_needed = is_in_turn && input.pending_mail.message_count > 0 && !input.is_paused;
            return if is_needed { DeliveryStatus::InProgress } else { DeliveryStatus::Obsolete };
        }
        PromptRoute::Typed => TYPED_DELIVERY_TIMEOUT,
        _ if has_exited => return DeliveryStatus::Obsolete,
        _ if has_later_turn && input.state != AgentState::Idle => return DeliveryStatus::InProgress,
        PromptRoute::Listener => LISTENER_DELIVERY_TIMEOUT,
        PromptRoute::NativeQueue => NATIVE_QUEUE_DELIVERY_TIMEOUT,
    };
    if elapsed < timeout { DeliveryStatus::InProgress } else { DeliveryStatus::TimedOut }
}
