//! The handles and the identity of one invocation, lock keys, and background workers.

pub mod app;
pub mod caller;
pub mod environment;
pub mod events;
pub mod git_approvals;
pub mod lock_key;
pub mod logging;
pub mod program_cache;
pub mod watchdog_process;
pub mod worker;
