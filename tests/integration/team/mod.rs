//! Teams and the sandbox broker.

mod assignment;
mod broker;
mod config;
mod helpers;
mod lifecycle;
mod messages;
mod scaffold;
