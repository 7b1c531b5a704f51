//! Paths of per-workspace and per-project data outside the worktrees.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::common::filesystem;
use crate::common::filesystem::resolve_existing_prefix;
use crate::common::id::WorkspaceId;
use crate::context::app::AppContext;
use crate::project::Project;

/// Not `TMPDIR`, because every process must find the same scratch worktrees.
const TEMPORARY_DIRECTORY: &str = "/tmp";

/// Returns the directory that holds the output of a workspace's script runs.
pub fn get_script_log_directory(app: &AppContext, workspace_id: &WorkspaceId) -> PathBuf {
    app.directories.state.join("scripts").join(workspace_id.as_str())
}

/// The locations of a project's scratch worktrees.
///
/// They are constant, because build caches are keyed by path, and canonical, because git lists worktrees that way.
pub struct ScratchDirectories<'a> {
    project: &'a Project,
    root: PathBuf,
    /// `root` is in the temporary directory, which other users can write.
    is_temporary: bool,
}

impl<'a> ScratchDirectories<'a> {
    /// Selects the data directory, unless that is inside the primary checkout, as when `HOME` is the repository. Tools
    /// that search parent directories, such as Node.js for `node_modules`, would then find that checkout's files.
    pub fn new(app: &AppContext, project: &'a Project) -> Self {
        let data_directory = resolve_existing_prefix(&app.directories.data);
        let is_temporary = data_directory.starts_with(&project.root);
        let root = if is_temporary {
            resolve_existing_prefix(Path::new(TEMPORARY_DIRECTORY)).join(format!("inspan-{}", project.id))
        } else {
            data_directory
        };
        Self { project, root, is_temporary }
    }

    /// Returns the path of the merge queue's worktree.
    pub fn get_queue_path(&self) -> PathBuf {
        self.root.join("queue").join(self.project.id.as_str()).join(self.project.name.as_str())
    }

    /// Returns the path of the worktree of the check slot `index`.
    pub fn get_check_path(&self, index: usize) -> PathBuf {
        self.get_checks_directory().join(index.to_string()).join(self.project.name.as_str())
    }

    /// Lists the indexes of the check slots that have a directory.
    pub fn list_check_slots(&self) -> Vec<usize> {
        let entries = self.get_checks_directory().read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    /// Creates `directory`, which is the parent of one of the worktrees.
    pub fn create_directory(&self, directory: &Path) -> Result<()> {
        filesystem::create_private_directory(&self.root)?;
        self.ensure_owned_by_user()?;
        filesystem::create_private_directory(directory)
    }

    /// Fails if another user has created the directory that holds the worktrees.
    pub fn ensure_owned_by_user(&self) -> Result<()> {
        let is_owned = |metadata: Metadata| metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw();
        anyhow::ensure!(
            !self.is_temporary || self.root.symlink_metadata().is_ok_and(is_owned),
            "{} is not a directory that you own",
            self.root.display()
        );
        Ok(())
    }

    fn get_checks_directory(&self) -> PathBuf {
        self.root.join("checks").join(self.project.id.as_str())
    }
}

/// Returns whether `worktree_path` is one of the project's scratch worktrees.
pub fn is_scratch_worktree(app: &AppContext, project: &Project, worktree_path: &Path) -> bool {
    let directories = ScratchDirectories::new(app, project);
    worktree_path == directories.get_queue_path() || worktree_path.starts_with(directories.get_checks_directory())
}
