//! Use cases of `inspan mail`.
//!
//! An agent's request opens only its project's database, unless it names a revision or needs a team's verification.

pub mod address_book;
pub mod archive;
pub mod log;
pub mod read;
pub mod reply;
pub mod send;

#[cfg(test)]
mod tests;
