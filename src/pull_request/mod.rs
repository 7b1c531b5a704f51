//! Pushed branches and their pull requests.
//!
//! What the forge last reported is in the state database, so lists need no network. Every decision asks the forge first.

pub mod description;
pub mod feedback;
pub mod lease;
pub mod merge;
mod proposal;
pub mod push;
pub mod pushed_branch;
pub mod record;
pub mod refresh;
pub mod stack;
pub mod summary;
pub mod sync;
pub mod target;

#[cfg(test)]
mod stored_format_tests;
