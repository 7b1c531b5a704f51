//! Creates, shelves, removes and restores workspaces.

pub mod archive;
pub mod checkout_cache;
pub mod create;
pub mod eviction;
pub mod import;
pub mod include;
pub mod large_ignored_entries;
pub mod phase;
pub mod rebuild;
pub mod removal;
pub mod rename;
mod reproducible_files;
pub mod restore;
mod storage;
pub mod teardown_intent;
pub mod trash;
mod trashed_checkout;
