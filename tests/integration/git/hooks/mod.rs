//! Tests of git hooks, signing, drivers and fetch programs, and of their approval.

mod approval;
mod drivers;
mod execution;
mod helpers;
mod managers;
mod merging;
mod messages;
mod signing;
mod user_config;
