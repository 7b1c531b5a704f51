//! What the test binaries share. Each test gets its own HOME, git repository and tmux server.
#![allow(dead_code, unused_imports)] // each test binary uses a part

mod agents;
mod command;
mod environment;
mod files;
mod gitea;
mod gitea_server;
mod sandbox;
mod setups;
mod terminal;
mod wait;

pub use command::*;
pub use environment::*;
pub use files::*;
pub use gitea::*;
pub use gitea_server::*;
pub use sandbox::*;
pub use setups::*;
pub use terminal::*;
pub use wait::*;
