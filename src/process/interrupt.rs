//! Converts SIGINT and SIGTERM to an error, so that an operation can roll back before the process exits.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, OnceLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::common::error::{Diagnostic, INTERRUPTED, Result};

static SIGNAL_RECEIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static SIGNAL_IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static GUARD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Defers SIGINT and SIGTERM while it exists: they terminate the running child and fail its call, but do not terminate
/// this process.
#[must_use]
pub struct InterruptGuard(());

/// Starts deferring signals until the returned guard and all other guards are dropped.
pub fn install_interrupt_guard() -> Result<InterruptGuard> {
    static REGISTERED: OnceLock<()> = OnceLock::new();
    if REGISTERED.set(()).is_ok() {
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, SIGNAL_IS_FATAL.clone())?;
            flag::register(signal, SIGNAL_RECEIVED.clone())?;
        }
    }
    GUARD_COUNT.fetch_add(1, SeqCst);
    SIGNAL_IS_FATAL.store(false, SeqCst);
    Ok(InterruptGuard(()))
}

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        if GUARD_COUNT.fetch_sub(1, SeqCst) == 1 {
            SIGNAL_IS_FATAL.store(true, SeqCst);
            SIGNAL_RECEIVED.store(false, SeqCst);
        }
    }
}

/// Fails once for each deferred signal, so that the rollback can run child processes.
pub fn ensure_not_interrupted() -> Result<()> {
    if SIGNAL_RECEIVED.swap(false, SeqCst) { Err(Diagnostic::new(INTERRUPTED, "interrupted").into()) } else { Ok(()) }
}

/// Ignores SIGHUP, for a command that may close its own terminal.
pub fn ignore_sighup() -> Result<()> {
    flag::register(SIGHUP, Arc::default())?;
    Ok(())
}
