//! The steps of a job: one for each stage at which the job does not wait for an agent.
//!
//! A step performs its side effects and returns a `JobEvent`. The stage is stored before its step runs, and every step
//! can be repeated after its process is killed.

mod check_work;
mod claim_card;
mod close;
mod conflict_markers;
mod follow_pull_request;
mod merge_work;
mod prompt_agent;
mod push_work;
mod review;
mod runner;
pub mod worker;
