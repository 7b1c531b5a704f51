//! Runs many coding agents at once, in tmux and git worktrees. `docs/architecture.md` describes the modules.
//!
//! The library exists for the `inspan` executable and its tests, and has no stable interface.

mod agent;
mod board;
mod check;
pub mod cli;
mod common;
mod config;
mod context;
mod db;
mod dispatch;
mod forge;
mod git;
mod mail;
mod merge;
mod plugin;
mod process;
mod project;
mod pull_request;
mod script;
mod service;
mod tab;
mod team;
mod tmux;
mod ui;
mod watchdog;
mod workspace;
