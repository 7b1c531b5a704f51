//! A repository's git config: its entries, and the settings among them that need the user's approval.

pub mod entries;
pub mod programs;
