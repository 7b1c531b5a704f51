//! The arguments with which the tab verbs select a workspace and a tab.

use crate::service::tab::selector::TabSelector;

#[derive(clap::Args)]
pub struct WorkspaceArgs {
    /// The workspace [default: the current one]
    #[arg(short, long, value_name = "NAME")]
    pub workspace: Option<String>,
}

#[derive(clap::Args)]
pub struct TabSelectorArgs {
    /// The tab's name, number or pane id [default: the current tab]
    pub tab: Option<String>,
    #[command(flatten)]
    pub scope: WorkspaceArgs,
}

impl From<TabSelectorArgs> for TabSelector {
    fn from(args: TabSelectorArgs) -> Self {
        let caller_pane = std::env::var("TMUX_PANE").ok().and_then(|pane_id| pane_id.parse().ok());
        Self { workspace: args.scope.workspace, tab: args.tab, caller_pane }
    }
}
