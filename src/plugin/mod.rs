//! The tmux plugin: status line formats that read the watchdog's options, and one key table whose keys call inspan.

pub mod action;
mod dialogs;
mod file_pickers;
mod formats;
mod immediate;
pub mod key_handler;
mod line_editor;
pub mod load;
mod menu;
pub mod origin;
mod output;
mod popup;
mod terminal;
mod workspace_pickers;
