//! The board: cards in columns, the gates between the columns, and each card's log.
//!
//! This module uses only the project's database, so it works inside an agent's sandbox.

mod audit;
pub mod capture;
mod card;
mod card_store;
pub mod column;
pub mod dependencies;
pub mod destructive;
pub mod details;
pub mod dispatched;
pub mod edit;
pub mod eligibility;
pub mod gate;
mod gate_item;
pub mod gate_settings;
mod id;
pub mod limits;
pub mod list;
pub mod log;
pub mod log_event;
pub mod patch;
pub mod pickup;
mod stale;
mod tags;
mod title;
pub mod transfer;
pub mod transition;

#[cfg(test)]
mod fixture;
#[cfg(test)]
mod stored_format_tests;

pub use self::audit::AuditContext;
pub use self::card::{Card, CardType, OwnerType, WorkCommit};
pub use self::column::CardStatus;
pub use self::gate_item::GateItem;
pub use self::id::CardId;
pub use self::tags::NEEDS_YOU_TAG;

/// The hint of an error that refuses an agent an operation that only the user may perform.
pub const ASK_USER_HINT: &str = "ask with `inspan mail send human TEXT`; a team's worker mails its lead instead";
