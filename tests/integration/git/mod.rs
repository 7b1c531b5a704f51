//! How git is invoked.

mod guard;
mod hooks;
mod messages;
mod submodules;
