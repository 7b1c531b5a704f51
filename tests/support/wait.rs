//! Waits for a condition by polling.

use std::time::{Duration, Instant};

/// The timeout of every wait. Only a failing test reaches it, so it is long enough for a loaded machine.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Polls until `poll` returns a value, and panics after [`WAIT_TIMEOUT`].
#[track_caller]
pub fn wait_for<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started_at = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started_at.elapsed() < WAIT_TIMEOUT, "timed out waiting for {description}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    wait_for(description, || condition().then_some(()));
}
