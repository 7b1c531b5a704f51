//! The base of a workspace: the revision that it starts from, and the branch that it merges into.
//!
//! [`resolve`] selects the base of a new workspace, and [`follow`] updates a base whose branch has changed.

mod default_branch;
pub mod follow;
pub mod forge_merge;
mod fork_point;
pub mod resolve;
mod successor;
mod types;

pub use self::default_branch::WORKSPACE_HAS_NO_COMMITS;
pub use self::fork_point::UNDO_REFLOG_PREFIX;
pub use self::types::{Base, ForgeMerge};
