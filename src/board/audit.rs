//! The actor and the time that the card log records for a change.

use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::caller::{HUMAN_NAME, WATCHDOG_NAME, get_watchdog_name};

/// Who changes a card, and when.
#[derive(Clone, Debug)]
pub struct AuditContext {
    pub actor: Name,
    pub timestamp: Time,
}

impl AuditContext {
    /// Creates the context of a change that inspan makes automatically.
    pub fn from_watchdog(timestamp: Time) -> Self {
        Self { actor: get_watchdog_name(), timestamp }
    }

    /// Returns whether `name` is set and is the actor's, in any letter case.
    pub fn is_by_actor(&self, name: Option<&Name>) -> bool {
        name.is_some_and(|name| self.actor.matches_ignore_case(name.as_str()))
    }

    /// Returns whether the actor is inspan itself.
    pub fn is_automatic(&self) -> bool {
        self.actor.matches_ignore_case(WATCHDOG_NAME)
    }

    /// Returns whether the actor is the user.
    pub fn is_by_user(&self) -> bool {
        self.actor.matches_ignore_case(HUMAN_NAME)
    }

    /// Returns whether the actor is an agent.
    pub fn is_by_agent(&self) -> bool {
        !self.is_by_user() && !self.is_automatic()
    }
}
