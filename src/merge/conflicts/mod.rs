//! Forecasts which workspaces will conflict with each other or with their target, including uncommitted work.

mod changed_paths;
mod detector;
pub mod forecast;
mod order;
pub mod persistence;
pub mod worker;
