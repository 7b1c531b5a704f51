//! The databases.

pub mod released_stores;
mod unusable;
