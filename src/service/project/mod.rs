//! Use cases of `inspan project`, `inspan trust` and `inspan ports`.

pub mod ports;
pub mod registry;
pub mod remove;
pub mod trust;
