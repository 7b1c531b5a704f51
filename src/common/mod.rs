//! Identifiers, errors, time and text, with no knowledge of the other modules.

pub mod error;
pub mod filesystem;
pub mod forge_kind;
pub mod id;
pub mod lock;
pub mod name;
pub mod script_references;
pub mod sql;
pub mod suggest;
pub mod text;
pub mod time;

#[cfg(test)]
pub mod fuzzing;
