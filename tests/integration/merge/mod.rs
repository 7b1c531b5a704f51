//! Merging, syncing, the merge queue, attempt groups and the conflict forecast.

mod attempts;
mod base_changes;
mod base_selection;
mod conflicts;
mod merge_command;
mod messages;
mod queue;
mod races;
mod repeated_merge;
mod sync;
mod undo;
