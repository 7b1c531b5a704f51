//! Tests of the mail rules against a temporary project database, with no git, tmux or child process.

mod archive;
mod fixture;
mod log;
mod messages;
mod read;
mod reply;
mod send;
mod team_policy;
