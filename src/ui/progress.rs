//! A spinner on stderr. It appears only on a terminal, and only after a short delay.

use std::cell::Cell;
use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::common::text::strip_control_characters;

const SPINNER_DELAY: Duration = Duration::from_millis(200);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// The spinner that is currently shown, which must be cleared before anything else is printed to stderr.
static ACTIVE_SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

thread_local! {
/// Set within [`suspend_spinner`], because indicatif deadlocks on a nested suspension.
static IS_SUSPENDED: Cell<bool> = const { Cell::new(false) };
}

/// The handle with which an operation updates its spinner.
pub struct Spinner(ProgressBar);

impl Spinner {
    /// Replaces the spinner's message.
    pub fn set_message(&self, message: &str) {
        let message = strip_control_characters(message);
        if self.0.message() != message {
            self.0.set_message(message.into_owned());
        }
    }

    /// Hides the spinner while `print` runs.
    pub fn run_suspended(&self, print: impl FnOnce()) {
        suspend_spinner(print);
    }
}

/// Hides the current spinner, if there is one, while `print` runs.
pub(super) fn suspend_spinner(print: impl FnOnce()) {
    let spinner = ACTIVE_SPINNER.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match spinner {
        Some(spinner) if !IS_SUSPENDED.replace(true) => {
            spinner.suspend(print);
            IS_SUSPENDED.set(false);
        }
        _ => print(),
    }
}

fn set_active_spinner(spinner: Option<ProgressBar>) {
    *ACTIVE_SPINNER.lock().unwrap_or_else(PoisonError::into_inner) = spinner;
}

/// Runs `operation`, and shows a spinner with `message` if it takes longer than 200 ms.
pub fn run_with_spinner<T>(message: &str, operation: impl FnOnce(&Spinner) -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = Spinner(ProgressBar::hidden().with_style(style).with_finish(ProgressFinish::AndClear));
    spinner.set_message(message);
    if !std::io::stderr().is_terminal() {
        return operation(&spinner);
    }
    let (stop_sender, stop_receiver) = channel::<()>();
    std::thread::scope(|scope| {
        let bar = &spinner.0;
        scope.spawn(move || {
            if stop_receiver.recv_timeout(SPINNER_DELAY) == Err(RecvTimeoutError::Timeout) {
                set_active_spinner(Some(bar.clone()));
                bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
                while stop_receiver.recv_timeout(REDRAW_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    bar.tick();
                }
                bar.finish_and_clear();
                set_active_spinner(None);
            }
        });
        let _stop_sender = stop_sender;
        operation(&spinner)
    })
}

/// Formats the message for step `index` of `total`, with a progress bar if there are several steps.
pub fn format_step_message(index: usize, total: usize, message: &str) -> String {
    const WIDTH: usize = 20;
    let filled_width = WIDTH * index / total.max(1);
    if total > 1 {
        format!("[{:WIDTH$}] {}/{total} {message}", "#".repeat(filled_width), index + 1)
    } else {
        message.into()
    }
}
