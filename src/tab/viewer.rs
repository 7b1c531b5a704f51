//! Opens a file of the workspace in the user's editor or pager.

use std::path::{Path, PathBuf};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::tab::{SessionSpec, Tab, TabKind};

define_error_codes! {
    /// The file to view is not a regular file, or is outside the workspace.
    TAB_FILE_NOT_VIEWABLE: Refused,
}

/// Opens a tab that runs `viewer_command`, which is shell text, with `file` as its last argument.
pub fn open_file_viewer(app: &AppContext, session: &SessionSpec, file: &Path, viewer_command: &str) -> Result<Tab> {
    let path = resolve_regular_file(session, file)?;
    // The path is an argument, so the shell never parses it. After a failure, `read` keeps the error on screen.
    let script = format!("{viewer_command} \"$1\" || {{ printf 'Press Enter to close. '; read -r _; }}");
    let name = Name::from_text_lossy(&path.file_name().unwrap_or_default().to_string_lossy());
    let argv = vec!["sh".into(), "-c".into(), script.into(), "sh".into(), path.into()];
    Tab::open_command(app, session, TabKind::Viewer, &name, argv)
}

/// Canonicalizes `file`, and fails unless it is a regular file inside the workspace.
///
/// A repository can contain a symbolic link to any file on the machine, or a FIFO that would block the viewer.
fn resolve_regular_file(session: &SessionSpec, file: &Path) -> Result<PathBuf> {
    let metadata = file.symlink_metadata().with_context(|| format!("cannot open {}", file.display()))?;
    if metadata.is_file()
        && let Ok(path) = file.canonicalize()
        && path.starts_with(&session.directory)
    {
        return Ok(path);
    }
    let workspace_name = &session.workspace_name;
    let message = format!("{} is not a regular file inside workspace `{workspace_name}`", file.display());
    let hint = format!("see its files with `inspan workspace files {workspace_name}`");
    Err(Diagnostic::new(TAB_FILE_NOT_VIEWABLE, message).with_hint(hint).into())
}
