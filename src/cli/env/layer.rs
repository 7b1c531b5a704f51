//! The arguments with which `inspan env` and `inspan script` select a project or a workspace.

/// Selects the layer that a verb edits.
#[derive(clap::Args)]
pub struct LayerArgs {
    /// For this workspace alone, which wins over the project; `.` is the current one [default: the whole project]
    #[arg(short, long, value_name = "NAME")]
    pub workspace: Option<String>,
}

/// Selects the workspace whose layers a verb lists.
#[derive(clap::Args)]
pub struct WorkspaceSelectorArgs {
    /// The workspace [default: the current one]
    #[arg(conflicts_with = "workspace")]
    name: Option<String>,
    /// The same, as an option
    #[arg(short, long, value_name = "NAME")]
    workspace: Option<String>,
}

impl WorkspaceSelectorArgs {
    pub fn get_name(&self) -> Option<&str> {
        self.name.as_deref().or(self.workspace.as_deref())
    }
}
