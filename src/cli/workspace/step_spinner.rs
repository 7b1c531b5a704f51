//! A spinner that progress events start and stop, for a use case that prints between its steps.

use std::io::IsTerminal;
use std::sync::mpsc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;
use std::{io, thread};

use crate::ui::progress;

/// Shows a spinner on a terminal during one step at a time. Dropping it clears the spinner.
#[derive(Default)]
pub struct StepSpinner {
    /// The thread that shows the spinner until the sender is dropped.
    active_step: Option<(Sender<()>, JoinHandle<()>)>,
}

impl StepSpinner {
    /// Ends the current step, and shows `message` for the next one.
    pub fn start_step(&mut self, message: String) {
        self.finish_step();
        if io::stderr().is_terminal() {
            let (sender, receiver) = mpsc::channel();
            let handle = thread::spawn(move || progress::run_with_spinner(&message, |_| receiver.recv().unwrap_or(())));
            self.active_step = Some((sender, handle));
        }
    }

    /// Clears the spinner, so that the caller can print.
    pub fn finish_step(&mut self) {
        if let Some((sender, handle)) = self.active_step.take() {
            drop(sender);
            let _ = handle.join(); // a failure to draw does not affect the command
        }
    }
}

impl Drop for StepSpinner {
    fn drop(&mut self) {
        self.finish_step();
    }
}
