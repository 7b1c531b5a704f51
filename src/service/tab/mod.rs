//! The use cases of `inspan tab`.

pub mod clean;
pub mod close;
pub mod create;
pub mod detach;
pub mod list;
pub mod rename;
pub mod restart;
pub mod select;
pub mod selector;
pub mod summary;
pub mod switch_client;
pub mod transcript;
