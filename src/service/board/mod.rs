//! The board's use cases, and the steps of the board that involve mail, agents, checks and git.

pub mod archive;
pub mod check;
pub mod claim;
pub mod columns;
pub mod edit;
pub mod evidence;
pub mod gates;
pub mod move_card;
mod names;
pub mod notify;
pub mod prompts;
mod pull_request_evidence;
pub mod query;
pub mod status;
pub mod transfer;

#[cfg(test)]
mod tests;
