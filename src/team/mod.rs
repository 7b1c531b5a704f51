//! Teams: agents with roles, a mail policy, and a shared knowledge base of plain files in the repository.

pub mod assignment;
mod checkout;
pub mod config;
pub mod files;
pub mod handoff;
pub mod mail_rules;
mod member;
pub mod note;
pub mod prompt;
mod role;
pub mod roster;
pub mod scaffold;
pub mod status;
pub mod worktree;

#[cfg(test)]
mod stored_format_tests;

pub use self::member::{TeamMember, load_leads_by_worker};
pub use self::role::Role;
