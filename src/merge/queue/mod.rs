//! The merge queue: builds the merge commit, checks it in a scratch worktree, and moves the target to exactly that
//! commit.
//!
//! A project's candidates are processed one at a time, so none is checked against a target that another is about to
//! move. [`merge_candidate`] is the only entry point.

mod blocking;
mod candidate;

pub mod types;
mod verification;

pub use self::candidate::merge_candidate;
