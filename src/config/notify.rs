//! The `[notify]` settings.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// Settings for notifying the user.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct NotifySettings {
    /// The channels that deliver notifications.
    pub via: Vec<NotificationChannel>,
    /// The topics that cause a notification.
    pub on: Vec<NotificationTopic>,
    /// A shell command that runs for each notification, in addition to the channels.
    pub command: Option<String>,
}

/// A way to deliver a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NotificationChannel {
    Tmux,
    Bell,
    Desktop,
}

/// The kind of event that a notification reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, strum::Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NotificationTopic {
    Waiting,
    Crashed,
    Error,
    Bell,
    Done,
    /// Any other event that requires the user's attention, such as an undelivered prompt.
    Alert,
}

impl Default for NotifySettings {
    fn default() -> Self {
        Self { via: vec![NotificationChannel::Tmux], on: NotificationTopic::VARIANTS.into(), command: None }
    }
}
