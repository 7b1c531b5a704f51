//! Use cases of `inspan config`, and the selection of the scope that `inspan script` and `inspan env` edit.

pub mod scope;
pub mod settings;
