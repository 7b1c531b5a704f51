//! The part of dispatch that follows a job's pull request, from its first push to its merge.
//!
//! It reads only what the poller has stored. The steps that talk to the forge are in `steps`.

pub(super) mod decide;
pub(super) mod observe;
pub mod progress;
pub(super) mod stack;
pub(super) mod tracker;
pub mod unattended;
