//! Polls a project's pull requests, and sends their feedback to the agents.

mod collect;
mod deliver;
pub mod poll;
