//! Sends prompts, wake-ups and dialog answers to an agent, and reads its replies.

pub mod answer;
mod attempt;
pub mod pane_output;
pub mod polling;
mod prompt_sender;
pub mod refusal;
pub mod reply;
pub mod send;
pub mod wake;
pub mod worker;
