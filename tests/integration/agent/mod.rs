//! Agents: assistants, state, prompts and lifecycle.

mod assistants;
mod delivery;
mod lifecycle;
mod messages;
