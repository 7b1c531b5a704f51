//! Use cases for several workspaces that attempt the same task.

pub mod compare;
pub mod create;
pub mod pick;
