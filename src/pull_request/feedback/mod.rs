//! The failed checks, review comments and conflicts of pull requests, and the state of the poller that finds them.

pub mod batch;
pub mod item;
pub mod schedule;
pub mod text;
pub mod unpushed;
pub mod watch;
