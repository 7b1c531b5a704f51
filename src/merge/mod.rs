//! Integrates a workspace's branch with its base.
//!
//! The *target* is the local branch that a workspace merges into. [`direct`] merges at once, and [`queue`] checks the
//! result in a scratch worktree first. [`sync`] merges in the opposite direction.

mod branch_move;
mod checkout_merge;
pub mod conflicts;
pub mod direct;
pub mod guard;
pub mod history;
pub mod operation;
pub mod plan;
pub mod pushed_commits;
pub mod queue;
pub mod rebase;
pub mod sync;
pub mod types;
pub mod undo;
