//! Use cases of `inspan workspace`.

pub mod activity;
pub mod batch;
pub mod clean;
pub mod commit;
pub mod create;
pub mod diff;
pub mod fallback_session;
pub mod files;
pub mod import;
pub mod list;
pub mod new;
pub mod new_base;
pub mod new_request;
pub mod open;
pub mod path;
pub mod remove;
pub mod rename;
pub mod restore;
pub mod retention;
pub mod setup;
pub mod shelve;
pub mod show;
pub mod teardown;
pub mod teardown_plan;
pub mod trash;
pub mod undo;
