//! Black-box snapshots of the public interface: the `--json` output of every command, and the syntax in `--help`.
//!
//! A changed snapshot is a change that scripts can observe. A key may be added; renaming or removing one needs an entry
//! in the changelog. To accept a change, run `INSTA_UPDATE=always cargo test --test interface` and review the diff.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod board;
mod config;
mod coverage;
mod doctor;
mod env;
mod events;
mod fixtures;
mod guide;
mod help;
mod help_parser;
mod mail;
mod ports;
mod pr;
mod project;
mod recorder;
mod redaction;
mod script;
mod status;
mod tab;
mod team;
mod trust;
mod update;
mod watchdog;
mod workspace;
