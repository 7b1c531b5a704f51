//! Use cases of `inspan script`, and of the `inspan workspace` verbs `run`, `setup`, `logs` and `exec`.

pub mod definitions;
pub mod exec;
pub mod logs;
pub mod runs;
