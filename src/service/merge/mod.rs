//! Use cases that merge or sync workspaces, undo a merge, or forecast conflicts.

pub mod execute;
pub mod forecast;
mod notify;
pub mod plan;
pub mod queue;
pub mod sync;
pub mod undo;
