//! The facts about one agent on which a decision is based.

use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::common::time::Time;

/// A snapshot of one agent.
#[derive(Clone, Debug)]
pub struct DecisionInput {
    /// The start time of the agent's launch, which identifies the launch.
    pub launched_at: Time,
    pub state: AgentState,
    /// The description of `cause`, for messages.
    pub reason: String,
    pub cause: StateCause,
    pub state_entered_at: Time,
    /// The agent is between turns, its input is empty, and it reads its terminal.
    pub is_safe_to_type: bool,
    /// `Some` exactly if `state` is `Exited`.
    pub exit_kind: Option<AgentExitKind>,
    pub latest_turn: Option<TurnSummary>,
    /// A turn that inspan started after the pending prompt was sent.
    pub automatic_turn: Option<TurnSummary>,
    /// The number of prompts in inspan's queue. They have priority over a new automatic prompt.
    pub queued_prompt_count: usize,
    /// A queued prompt is being typed.
    pub is_typing_prompt: bool,
    pub pending_mail: PendingMailSummary,
    pub routes: AvailableRoutes,
    /// Whether the agent has mailed its lead since its latest turn started. `None` unless it is a team's worker.
    pub has_mailed_lead: Option<bool>,
    /// The board has a card for the agent.
    pub has_card: bool,
    /// How long the agent has left input unread.
    pub unread_input_duration: Duration,
    /// How long the current turn has had neither output nor a child process.
    pub stall_duration: Duration,
    /// The watchdog is paused.
    pub is_paused: bool,
}

/// How an agent exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentExitKind {
    /// By `agent stop`, or together with its workspace.
    Stopped,
    /// With status 0, or by Ctrl-C.
    Quit,
    PaneClosed,
    Crashed,
    ServerLost,
}

/// One turn of an agent.
#[derive(Clone, Copy, Debug)]
pub struct TurnSummary {
    pub id: i64,
    pub started_at: Time,
    /// `None` until the turn ends.
    pub outcome: Option<TurnOutcome>,
    /// An automatic prompt started the turn.
    pub is_automatic: bool,
}

/// The unread messages that have not been announced to an agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PendingMailSummary {
    pub message_count: usize,
    /// The user sent at least one of them.
    pub has_user_message: bool,
    /// The id of the latest urgent message, or 0.
    pub latest_urgent_id: i64,
}

/// The routes that can start an agent's turn without keystrokes.
#[derive(Clone, Copy, Debug, Default)]
pub struct AvailableRoutes {
    pub has_listener: bool,
    pub has_stop_hook: bool,
    pub has_native_queue: bool,
}
