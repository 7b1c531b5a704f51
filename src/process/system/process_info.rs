//! The description of a process that both implementations return.

/// A running process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessInfo {
    pub pid: u32,
    pub parent_pid: u32,
    pub name: String,
    /// The start time in seconds since the Unix epoch. On Linux it changes when the clock is set.
    pub start_time: u64,
    /// The start time in the system's own unit, which setting the clock does not change.
    pub start_ticks: u64,
}
