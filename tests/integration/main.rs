//! The built binary against real git and a real tmux. Agents here are mocks; `tests/real` has the real ones.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod board;
mod check;
mod cli;
mod config;
mod db;
mod dispatch;
mod forge;
mod git;
mod mail;
mod merge;
mod plugin;
mod project;
mod pull_request;
mod script;
mod stress;
mod tab;
mod team;
mod watchdog;
mod workspace;
