//! Runs the user's hooks, and the repository's approved ones.
//!
//! A git command runs no hook unless `operation` runs it. That points `core.hooksPath` at a directory of wrappers, each
//! of which calls `proxy`. The proxy verifies a hook's content immediately before it starts the hook, because a merge or
//! a rebase can replace a tracked hook while git runs.

mod dependencies;
mod discovery;
mod event;
mod execution;
mod ignored_files;
mod operation;
mod proxy;
mod refusal;
mod session;

pub use self::event::{GitOperation, HookEvent, Verification};
pub use self::execution::GIT_HOOK_REJECTED;
pub use self::operation::{report_warning, set_warning_handler};
pub use self::proxy::run_hook_proxy;
pub use self::refusal::GIT_PROGRAM_NOT_APPROVED;
