//! Every use case, with its authorization.
//!
//! A use case takes a [`context::RequestContext`] and a typed request, and returns a typed, serializable response. It
//! does not print, ask, or read environment variables, so every front end gets the same rules.

pub mod agent;
pub mod attempts;
pub mod authorization;
pub mod board;
pub mod broker;
pub mod completion;
pub mod config;
pub mod context;
pub mod deferred_close;
pub mod doctor;
pub mod events;
pub mod mail;
pub mod merge;
pub mod project;
pub mod pull_request;
pub mod recovery;
pub mod script;
pub mod selection;
pub mod self_update;
pub mod tab;
pub mod team;
pub mod variables;
pub mod workers;
pub mod workspace;
