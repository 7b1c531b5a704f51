//! Wakes the main loop when a database is written or a termination signal arrives, so that it rarely polls.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::common::error::Result;

/// A write changes the database file up to this long before SQLite makes it visible to readers.
const COMMIT_VISIBILITY_DELAY: Duration = Duration::from_millis(60);
/// The poll interval during [`COMMIT_VISIBILITY_DELAY`].
const RECHECK_INTERVAL: Duration = Duration::from_millis(5);
/// The poll interval without a file watcher, for example when the system's limit on watches is reached.
const FALLBACK_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Receives file system events and termination signals.
pub struct ChangeListener {
    wake_receiver: Receiver<()>,
    /// `None` if creating the watcher or adding a directory failed.
    watcher: Option<RecommendedWatcher>,
    watched_directories: HashSet<PathBuf>,
    shutdown_requested: Arc<AtomicBool>,
    last_event_at: Option<Instant>,
}

impl ChangeListener {
    /// Installs the signal handlers, and creates a watcher without directories.
    pub fn new() -> Result<Self> {
        // One pending wake-up is enough, so the senders ignore a full channel.
        let (wake_sender, wake_receiver) = sync_channel(1);
        let shutdown_requested = Arc::new(AtomicBool::new(false));
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
        thread::spawn({
            let wake_sender = wake_sender.clone();
            let shutdown_requested = Arc::clone(&shutdown_requested);
            move || {
                for _ in signals.forever() {
                    shutdown_requested.store(true, SeqCst);
                    let _ = wake_sender.try_send(());
                }
            }
        });
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = wake_sender.try_send(());
            }
        });
        Ok(Self {
            wake_receiver,
            watcher: watcher.ok(),
            watched_directories: HashSet::new(),
            shutdown_requested,
            last_event_at: None,
        })
    }

    /// Watches the files in `directory`. If that fails, the listener falls back to polling.
    pub fn watch_directory(&mut self, directory: &Path) {
        if self.watched_directories.insert(directory.to_owned())
            && let Some(watcher) = &mut self.watcher
            && watcher.watch(directory, RecursiveMode::NonRecursive).is_err()
        {
            self.watcher = None;
        }
    }

    /// Returns whether a termination signal has arrived.
    pub fn is_shutdown_requested(&self) -> bool {
        self.shutdown_requested.load(SeqCst)
    }

    /// Blocks until `deadline`, until a signal arrives, or until a database may have changed.
    pub fn wait_for_change(&mut self, deadline: Instant) {
        let max_timeout = match self.last_event_at {
            Some(event_at) if event_at.elapsed() < COMMIT_VISIBILITY_DELAY => RECHECK_INTERVAL,
            _ if self.watcher.is_none() => FALLBACK_POLL_INTERVAL,
            _ => Duration::MAX,
        };
        let timeout = deadline.saturating_duration_since(Instant::now()).min(max_timeout);
        if self.wake_receiver.recv_timeout(timeout).is_ok() {
            self.last_event_at = Some(Instant::now());
        }
    }
}
