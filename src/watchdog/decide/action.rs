//! The actions that a decision can request.

use std::fmt;

use crate::agent::AgentState;
use crate::common::text::format_count;
use crate::common::time::Time;
use crate::config::notify::NotificationTopic;
use crate::mail::MessageKind;
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::supervisor_state::{AutomaticPrompt, PromptRoute, PromptTrigger};

/// A side effect for one agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SupervisorAction {
    WriteJournal(JournalPhase, String),
    SendPrompt(PromptTrigger, PromptRoute),
    /// Cancels a prompt that was not delivered.
    CancelPrompt(AutomaticPrompt),
    /// Marks all mail that was sent up to this time as announced to the agent.
    MarkMailAnnounced(Time),
    ResumeAgent,
    NotifyUser(AgentAlert),
    NotifyLead(AgentAlert),
}

/// A problem with an agent that is reported to the user or to its lead. It displays as the text after the agent's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentAlert {
    DialogOpen { reason: String },
    UrgentMailUndelivered { state: AgentState },
    Closed { reason: String },
    ServerLost,
    Crashed { reason: String },
    RestartLimitReached { restart_count: u32 },
    ErrorWithoutHandoff,
    ReminderIgnored,
    InputUnread,
    TurnStalled,
    WakeLimitReached { prompt_count: usize },
}

impl AgentAlert {
    /// Returns the topic of the notification for the user.
    pub fn get_notification_topic(&self) -> NotificationTopic {
        match self {
            Self::ServerLost | Self::Crashed { .. } | Self::RestartLimitReached { .. } => NotificationTopic::Crashed,
            _ => NotificationTopic::Alert,
        }
    }

    /// Returns the kind of the message for the lead.
    pub fn get_message_kind(&self) -> MessageKind {
        match self {
            Self::DialogOpen { .. } => MessageKind::Permission,
            _ => MessageKind::Blocked,
        }
    }
}

impl fmt::Display for AgentAlert {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DialogOpen { reason } => {
                write!(formatter, "is waiting at a dialog ({reason}), which only the user can answer")
            }
            Self::UrgentMailUndelivered { state } => write!(formatter, "has urgent mail, but is {state}"),
            Self::Closed { reason } => write!(formatter, "has exited ({reason})"),
            Self::ServerLost => {
                write!(formatter, "lost its tmux server; resume agents with `inspan agent resume --all`")
            }
            Self::Crashed { reason } => write!(formatter, "crashed ({reason})"),
            Self::RestartLimitReached { restart_count } => {
                let restarts = format_count(*restart_count as usize, "restart");
                write!(formatter, "keeps crashing, and is not resumed again after {restarts}")
            }
            Self::ErrorWithoutHandoff => {
                write!(formatter, "stopped on an API error or a usage limit, without a handoff")
            }
            Self::ReminderIgnored => {
                write!(formatter, "needs attention: it ended its turn without mailing the lead, even after a reminder")
            }
            Self::InputUnread => write!(formatter, "is stuck: it does not read its input"),
            Self::TurnStalled => write!(formatter, "is stuck: its turn produces no output"),
            Self::WakeLimitReached { prompt_count } => {
                let times = format_count(*prompt_count, "time");
                write!(formatter, "was woken {times} in ten minutes, so its prompts are throttled")
            }
        }
    }
}
