//! The user's settings.

mod commands;
mod messages;
