//! Dispatch takes the board's ready cards from a prompt to checked, merged work.
//!
//! Each card has a job in the state database. The job's stage names what happens next, and `state_machine` has the only
//! table of transitions. The scheduler creates jobs and observes their agents. Everything that is slow or has side
//! effects is a step, which runs in a worker process of the job's own. So no card waits for another, and stopping
//! dispatch interrupts no git command.
//!
//! The use cases are in [`run`], [`report`] and [`rename`].

mod cancellation;
pub mod card_usage;
mod commit_message;
mod decide;
mod dispatcher;
pub mod job;
mod job_store;
mod locks;
mod manual_merge;
pub mod plan;
pub mod progress;
mod prompts;
pub mod pull_request;
mod ready_cards;
pub mod rename;
pub mod report;
pub mod reported_state;
pub mod run;
mod scheduler;
pub mod settings;
mod state_machine;
mod steps;
mod tokens;
mod turn_observation;
mod worker_supervisor;

#[cfg(test)]
mod stored_format_tests;
