//! Logs the errors of the main loop without repetition, because a persistent error recurs at every tick.

use std::collections::HashSet;

use crate::common::error::Result;

/// Logs each distinct error message once.
#[derive(Default)]
pub struct DeduplicatingErrorLog {
    logged_messages: HashSet<String>,
}

impl DeduplicatingErrorLog {
    /// Returns the value of `result`, or logs its error unless the same message was logged before.
    pub fn log_error_once<T>(&mut self, result: Result<T>) -> Option<T> {
        let message = match result {
            Ok(value) => return Some(value),
            Err(error) => format!("{error:#}"),
        };
        if !self.logged_messages.contains(&message) {
            log::warn!("{message}");
            self.logged_messages.insert(message);
        }
        None
    }

    /// Discards the logged messages, so that an error that persists is logged again.
    pub fn clear_history(&mut self) {
        self.logged_messages = HashSet::new();
    }
}
