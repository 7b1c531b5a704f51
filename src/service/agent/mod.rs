//! Use cases of `inspan agent`.

pub mod assistants;
pub mod check_in;
pub mod dialog;
pub mod hook;
pub mod inspect;
pub mod list;
pub mod queue;
pub mod resume;
pub mod selection;
pub mod send;
pub mod start;
pub mod stop;
pub mod summary;
pub mod usage;
pub mod wait;
