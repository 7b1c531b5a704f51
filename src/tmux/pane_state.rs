//! The state of a pane, as tmux reports it.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::common::id::{LaunchId, WorkspaceId};
use crate::common::time::Time;
use crate::tmux::{PaneId, SessionId, WindowId};

/// The properties of a pane at one point in time.
#[derive(Clone, Debug)]
pub struct Pane {
    pub id: PaneId,
    pub window: WindowId,
    pub session: SessionId,
    pub session_name: String,
    pub token: Option<LaunchId>,
    /// The workspace that the session belongs to.
    pub session_workspace: Option<WorkspaceId>,
    pub is_session_grouped: bool,
    pub pid: u32,
    pub tty: PathBuf,
    pub exit: Option<PaneExit>,
    /// The pane is in copy mode or another tmux mode, which consumes keys.
    pub is_in_mode: bool,
    pub is_input_disabled: bool,
    /// A client shows its window.
    pub is_visible: bool,
    /// A bell rang in its window, which has not been viewed since.
    pub has_bell: bool,
    pub shares_window: bool,
    /// The last output in its window. tmux counts whole seconds, so this can be up to a second late.
    pub last_activity_at: Time,
    pub cursor: (usize, usize),
    pub is_cursor_visible: bool,
    pub command: String,
    pub title: String,
}

/// How a pane's process exited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PaneExit {
    Status(i32),
    /// tmux 3.2 does not report which signal.
    Signal(Option<String>),
}

/// Captures by the launch that each pane runs.
pub type PaneCaptureMap = HashMap<LaunchId, PaneCapture>;

/// A pane's properties and its screen.
pub struct PaneCapture {
    pub pane: Pane,
    /// The visible rows, with their colour escapes.
    pub screen: String,
}
