//! The interval and the progress reports of the loops that wait for an agent.

use std::time::Duration;

use crate::agent::Agent;
use crate::agent::state::observation::Observation;

/// The maximum interval between two observations of an agent during a wait.
pub const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// An observation after which a wait continues.
#[derive(Clone, Copy)]
pub struct WaitProgress<'a> {
    pub agent: &'a Agent,
    pub observation: &'a Observation,
}

/// Receives each [`WaitProgress`]. Concurrent waits call it from several threads.
pub type ProgressCallback<'a> = &'a (dyn Fn(WaitProgress) + Sync);
