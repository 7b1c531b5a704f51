//! The background process that supervises a user's agents, and the use cases that control it or share its data.
//!
//! Each iteration of `event_loop` observes the agents (`monitor`), decides what to do for each (`decide`, a pure
//! function), and then stores and executes the resulting actions (`supervision`, `actions`).

pub mod action_items;
mod actions;
pub mod attention;
pub mod badges;
mod board_maintenance;
mod change_handler;
mod change_listener;
pub mod control;
mod decide;
mod error_log;
pub mod event_loop;
pub mod fleet_status;
mod input_collection;
pub mod journal;
mod mail_tracking;
mod monitor;
mod monitored_agent;
pub mod navigation;
mod notifier;
pub mod observed_state;
pub mod persistence;
pub mod pull_requests;
mod sampling;
mod status_counts;
#[cfg(test)]
mod stored_format_tests;
mod supervision;
pub mod supervisor_state;
