//! Workspaces: creation, changes, removal and the trash.

mod bare_repository;
mod changes;
mod checkout_cache;
mod clean;
mod import;
mod layouts;
mod list;
mod messages;
mod moved_repository;
mod new;
mod new_messages;
mod projects;
mod remove;
mod rename;
mod shelve;
mod sources;
mod trash;
mod trash_expiry;
mod trash_growth;
