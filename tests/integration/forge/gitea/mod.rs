//! The Gitea client, forge detection and API errors, against a real Gitea.

mod board_gates;
mod detection;
mod errors;
mod feedback;
mod helpers;
mod issues;
mod merge;
mod status;
