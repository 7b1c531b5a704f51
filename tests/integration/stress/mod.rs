//! Fault injection, fuzzing and long random runs.

mod faults;
mod fuzz;
#[path = "../../../src/common/fuzzing.rs"]
mod fuzzing;
mod kills;
mod model;
mod soak;
