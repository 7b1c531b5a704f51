//! The actions of the plugin's keys and menu.

/// An action that a key triggers. Its message is the key, a space and the title in the menu.
///
/// The key bindings of a running tmux server contain the variants' names across an upgrade, so these do not change.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum PluginAction {
    #[strum(message = "n Next agent that needs you")]
    Next,
    #[strum(message = "s Switch workspace")]
    Switch,
    #[strum(message = "i Status of the fleet")]
    Status,
    #[strum(message = "I Status of this workspace")]
    Show,
    #[strum(message = "b Board")]
    Board,
    #[strum(message = "w New workspace")]
    NewWorkspace,
    #[strum(message = "a New agent here")]
    NewAgent,
    #[strum(message = "t New shell here")]
    NewShell,
    #[strum(message = "d Diff")]
    Diff,
    #[strum(message = "v Open a file")]
    OpenFile,
    #[strum(message = "c Commit")]
    Commit,
    #[strum(message = "m Merge")]
    Merge,
    #[strum(message = "S Shelve")]
    Shelve,
    #[strum(message = "D Remove")]
    Remove,
    #[strum(message = "u Bring back a shelved or removed workspace")]
    BringBack,
    #[strum(message = "r Start the run script")]
    Run,
    #[strum(message = "R Stop the run script")]
    StopRun,
    #[strum(message = "l Logs of the scripts")]
    Logs,
    #[strum(message = "x Close this tab")]
    CloseTab,
    #[strum(message = "z Restart this tab")]
    RestartTab,
    #[strum(message = "y Copy this tab's transcript")]
    CopyTranscript,
    #[strum(message = "f Save this tab's transcript")]
    SaveTranscript,
    #[strum(message = "o Open a saved transcript")]
    OpenTranscript,
    #[strum(message = "e Events")]
    Events,
    #[strum(message = "K Clean up leftover tabs")]
    Clean,
    #[strum(message = ", Settings")]
    Settings,
    #[strum(message = "? This menu")]
    Menu,
}

impl PluginAction {
    fn get_menu_entry(self) -> &'static str {
        strum::EnumMessage::get_message(&self).unwrap_or("? ")
    }

    /// Returns the action's key in the plugin's key table and in the menu.
    pub fn get_key(self) -> char {
        char::from(self.get_menu_entry().as_bytes()[0])
    }

    /// Returns the action's text in the menu.
    pub fn get_title(self) -> &'static str {
        &self.get_menu_entry()[2..]
    }

    /// Returns whether the action runs in a popup. The others read no input, and print at most one line.
    pub fn needs_popup(self) -> bool {
        !matches!(self, Self::Next | Self::NewShell | Self::CopyTranscript | Self::SaveTranscript)
    }
}
