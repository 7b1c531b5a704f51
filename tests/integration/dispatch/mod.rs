//! Tests of `board dispatch` and `board report`.

mod agents;
mod checks;
mod commit_messages;
mod crash_recovery;
mod forge_helpers;
mod helpers;
mod hooks;
mod merging;
mod messages;
mod planning;
mod pull_requests;
mod retries;
mod reviews;
mod scheduling;
mod stacks;
mod stress;
mod upgrade;
