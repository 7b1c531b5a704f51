//! The tmux plugin.

mod badges;
mod helpers;
mod keys;
mod load;
mod messages;
