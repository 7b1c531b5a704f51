//! The verbs of `inspan plugin`.

use crate::common::error::Result;
use crate::plugin::action::PluginAction;
use crate::plugin::key_handler::{handle_key_press, run_popup};
use crate::plugin::load::load_plugin;
use crate::plugin::origin::KeyPress;
use crate::tmux::PaneId;
use crate::ui;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Add badges to the status line of this tmux server, and bind inspan's keys behind prefix, then `a`
    #[command(after_help = "Example, in tmux.conf:\n  run-shell 'inspan plugin load'")]
    Load,
    /// Print inspan.tmux, the script that loads the plugin
    #[command(after_help = "Example:\n  inspan plugin script > ~/.tmux/inspan.tmux")]
    Script,
    /// Handle a key binding
    #[command(hide = true)]
    Key(KeyPressArgs),
    /// Run the action of a key binding inside its popup
    #[command(hide = true)]
    Popup(KeyPressArgs),
}

#[derive(clap::Args)]
pub struct KeyPressArgs {
    action: PluginAction,
    pane: PaneId,
    client: String,
}

impl From<KeyPressArgs> for KeyPress {
    fn from(KeyPressArgs { action, pane, client }: KeyPressArgs) -> Self {
        Self { action, pane, client }
    }
}

impl Verb {
    pub fn run_command(self) -> Result<()> {
        match self {
            Self::Load => load_plugin(),
            Self::Script => ui::print_bytes(include_bytes!("../../inspan.tmux")),
            Self::Key(args) => handle_key_press(&args.into()),
            Self::Popup(args) => run_popup(&args.into()),
        }
    }
}
