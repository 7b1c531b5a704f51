//! Stored messages between agents and the user.
//!
//! This module uses only a project's database, so it works inside a sandbox. A message is unread for each recipient
//! until that recipient archives it. No message is ever deleted.

pub mod address;
pub mod assignment;
pub mod inbox;
pub mod message;
pub mod notification;
pub mod render;
pub mod send;

#[cfg(test)]
mod stored_format_tests;

pub use self::address::{Address, AddressBook};
pub use self::message::{Message, MessageId, MessageKind, SenderKind};
