//! Setup and queries that the watchdog's tests share.

use std::fs;
use std::time::Instant;

use crate::support::*;

/// The prompt that announces new mail.
pub const NEW_MAIL_PROMPT: &str = "[inspan] You have mail. Read it with `inspan mail inbox --archive`, then act on it.";

/// Creates an environment that records the topic and subject of each notification.
pub fn create_notifying_environment() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.append_config("[notify]\ncommand = 'echo \"$INSPAN_NOTIFY_TOPIC $INSPAN_NOTIFY_SUBJECT\" >> ~/notifications'");
    env
}

/// Creates an environment that records the text of each alert. `watchdog_settings` is the `[watchdog]` table.
pub fn create_alerting_environment(watchdog_settings: &str) -> TestEnvironment {
    let env = TestEnvironment::new();
    env.append_config(&format!("[watchdog]\n{watchdog_settings}"));
    env.append_config(
        "[notify]\non = [\"alert\", \"crashed\"]\ncommand = 'echo \"$INSPAN_NOTIFY_MESSAGE\" >> ~/notifications'",
    );
    env
}

/// Returns the recorded notifications, one on each line.
pub fn read_notifications(env: &TestEnvironment) -> String {
    fs::read_to_string(env.home.join("notifications")).unwrap_or_default()
}

/// Waits until the recorded notifications equal `expected`.
#[track_caller]
pub fn wait_for_notifications(env: &TestEnvironment, expected: &str) {
    wait_until(&format!("the notifications {expected:?}"), || read_notifications(env) == expected);
}

/// Waits until `text` occurs at least `min_count` times in the journal.
#[track_caller]
pub fn wait_for_journal_text(env: &TestEnvironment, text: &str, min_count: usize) {
    let started_at = Instant::now();
    wait_until(text, || {
        let journal = env.run_successfully("watchdog journal").stdout;
        // This fails before `wait_until` does, to show the journal.
        assert!(started_at.elapsed() < WAIT_TIMEOUT * 3 / 4, "expected {min_count} of {text:?} in:\n{journal}");
        journal.matches(text).count() >= min_count
    });
}
