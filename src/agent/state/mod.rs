//! Infers an agent's state from its hooks, its screen and its process.
//!
//! [`observe`] runs three steps: [`capture`] queries tmux, [`inference`] computes the state without I/O, and `reconcile`
//! updates the stored records that the result shows to be outdated.

mod activity;
pub mod capture;
pub mod cause;
pub mod explain;
pub mod inference;
pub mod observation;
pub mod observe;
mod reconcile;

#[cfg(test)]
mod saved_screen_tests;
