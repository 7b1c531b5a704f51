//! The use cases of pushes and pull requests.

pub mod feedback;
pub mod list;
pub mod merge;
pub mod push;
pub mod wait;
