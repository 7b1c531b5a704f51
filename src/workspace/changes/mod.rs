//! Inspects and commits the changes in a workspace.

pub mod commit;
pub mod diff;
pub mod status;
pub mod unsaved;
