//! Stores what an agent reports: its conversation, its phase, its turns and its check-ins.

pub mod check_in;
pub mod conversation;
pub mod run;
pub mod turn;
