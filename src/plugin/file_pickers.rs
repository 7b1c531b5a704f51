//! The popup actions that open a file that the user picks from a menu.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::ensure;

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::plugin::menu::{MenuItem, pick_item};
use crate::plugin::origin::Origin;
use crate::plugin::output::show_text;
use crate::plugin::terminal::wait_for_key;
use crate::tab::transcript::list_saved_transcripts;
use crate::workspace::changes::diff::{DiffScope, WorkspaceDiff};

/// Lists the workspace's files, the changed ones first, and opens the selected one in a new tab.
pub fn open_workspace_file(app: &AppContext, origin: &Origin) -> Result<()> {
    let (workspace, checkout) = origin.open_checkout(app)?;
    let diff = WorkspaceDiff { checkout: &checkout, workspace: &workspace, scope: DiffScope::All, paths: &[] };
    // The diff fails if the workspace has no commit or its base was deleted, but its files can still be opened.
    let changed_paths: HashSet<PathBuf> =
        diff.list_changed_files().unwrap_or_default().into_iter().map(|file| file.path.into()).collect();
    let mut paths = checkout.list_unignored_files()?;
    ensure!(!paths.is_empty(), "workspace `{}` has no files", workspace.name);
    paths.sort_by_key(|path| !changed_paths.contains(path));

    let build_item = |path: &PathBuf| {
        let suffix = if changed_paths.contains(path) { "  (changed)" } else { "" };
        MenuItem::from_text(format!("{}{suffix}", path.display()))
    };
    let items: Vec<MenuItem> = paths.iter().map(build_item).collect();
    let Some(index) = pick_item("Open", &items)? else { return Ok(()) };
    let command = origin.build_command(&["tab", "view"])?.with_arg(workspace.path.join(&paths[index]));
    if command.run_interactively()?.success() { Ok(()) } else { wait_for_key() }
}

/// Lists the saved transcripts, and shows the selected one in the popup.
pub fn open_transcript(app: &AppContext) -> Result<()> {
    let transcripts = list_saved_transcripts(app)?;
    ensure!(!transcripts.is_empty(), "no transcript has been saved");
    let file_names = transcripts.iter().map(|transcript| transcript.path.rsplit('/').next().unwrap_or_default());
    let items: Vec<MenuItem> = file_names.map(MenuItem::from_text).collect();
    let Some(index) = pick_item("Transcript", &items)? else { return Ok(()) };
    show_text(&std::fs::read(&transcripts[index].path)?)
}
