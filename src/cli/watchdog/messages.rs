//! The messages about the watchdog that several commands print.

pub const PAUSED_MESSAGE: &str = "automatic prompts are paused, until `inspan watchdog resume`";
