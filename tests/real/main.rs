//! Runs the real assistant programs against a mock model. These tests run only inside the rig: `tests/run real`.

#[path = "../support/mod.rs"]
mod support;

mod assistants;
mod board;
mod core_loop;
mod dispatch;
mod mail;
mod pull_requests;
mod rig;
mod state;
mod team;
