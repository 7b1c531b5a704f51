//! Starts, stops and removes agents.

pub mod cleanup;
pub mod control;
pub mod launch;
pub mod roster;
pub mod start;
