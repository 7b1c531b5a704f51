//! Runs checks, and stores their results by commit. [`run_check`] is the only way to run one.

mod execute;
pub mod results;
mod types;
mod uncommitted;

pub use self::execute::{find_check_script, run_check, run_setup};
pub use self::types::{
    CheckCommand, CheckLocation, CheckOutcome, CheckReport, CheckRequest, RecordingOutcome, ResultRecording,
};
