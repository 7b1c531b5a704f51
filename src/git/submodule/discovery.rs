//! Finds and opens the submodules that are checked out.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::common::error::Result;
use crate::git::refs::CommitId;
use crate::git::submodule::gitlinks::Gitlink;
use crate::git::{Git, discover};

/// Starts the name of a directory in `modules/` in which a repository is being created.
pub(super) const TEMPORARY_DIRECTORY_PREFIX: &str = ".inspan-";

/// A submodule that is checked out.
#[derive(Clone)]
pub struct Submodule {
    /// Relative to the checkout in which it was listed.
    pub path: PathBuf,
    pub checkout: Git,
    /// The commit that its superproject's index records.
    pub recorded_commit: CommitId,
    /// The commits of the sides, if its gitlink has an unresolved conflict.
    pub(super) conflicting_commits: Vec<CommitId>,
    /// Its `.git` file names a repository outside its superproject. An agent can write that file, so inspan only reads.
    pub(super) is_foreign: bool,
}

impl Submodule {
    /// Creates the submodule of `gitlink`, whose repository belongs to its superproject.
    pub(super) fn new(gitlink: &Gitlink, checkout: Git) -> Self {
        let Gitlink { path, commit, conflicting_commits } = gitlink.clone();
        Self { path, checkout, recorded_commit: commit, conflicting_commits, is_foreign: false }
    }

    /// Returns whether its repository is a `.git` directory among its files.
    pub(super) fn is_embedded(&self) -> bool {
        self.checkout.git_dir == self.checkout.get_working_directory().join(".git")
    }

    /// Returns it with its path relative to the checkout in which its superproject is at `parent_path`.
    pub(super) fn with_parent_path(self, parent_path: &Path) -> Self {
        Self { path: parent_path.join(&self.path), ..self }
    }
}

impl Git {
    /// Returns the submodules that are checked out directly in this checkout.
    pub fn list_submodules(&self) -> Result<Vec<Submodule>> {
        let gitlinks = self.list_gitlinks()?;
        if gitlinks.is_empty() {
            return Ok(Vec::new());
        }
        gitlinks.par_iter().filter_map(|gitlink| self.open_gitlink(gitlink).transpose()).collect()
    }

    /// Returns the submodules that are checked out at any depth, each before those that it contains.
    pub fn list_submodules_recursively(&self) -> Result<Vec<Submodule>> {
        let mut submodules = Vec::new();
        for submodule in self.list_submodules()? {
            let nested_submodules = submodule.checkout.list_submodules_recursively()?;
            submodules.push(submodule.clone());
            submodules.extend(nested_submodules.into_iter().map(|nested| nested.with_parent_path(&submodule.path)));
        }
        Ok(submodules)
    }

    /// Returns the paths that `list_paths` finds in this checkout and in each submodule, relative to this checkout.
    pub(in crate::git) fn collect_paths_recursively(
        &self,
        list_paths: impl Fn(&Self) -> Result<Vec<PathBuf>>,
    ) -> Result<Vec<PathBuf>> {
        let mut paths = list_paths(self)?;
        for Submodule { path, checkout, .. } in self.list_submodules_recursively()? {
            paths.extend(list_paths(&checkout)?.iter().map(|nested_path| path.join(nested_path)));
        }
        Ok(paths)
    }

    /// Opens the submodule of `gitlink`, or returns `None` if it is not checked out.
    pub(super) fn open_gitlink(&self, gitlink: &Gitlink) -> Result<Option<Submodule>> {
        let Some(directory) = self.find_submodule_directory(&gitlink.path) else { return Ok(None) };
        let Some(paths) = discover::find_checkout_at(&directory)? else { return Ok(None) };
        let checkout = self.open_submodule_at(&gitlink.path, &paths.git_dir, &paths.common_dir, &directory)?;
        let submodule = Submodule::new(gitlink, checkout);
        let is_foreign = !submodule.is_embedded() && !paths.git_dir.starts_with(self.git_dir.join("modules"));
        Ok(Some(Submodule { is_foreign, ..submodule }))
    }

    /// Returns the directory at `path`, unless it is missing, as outside a sparse cone, or behind a symbolic link.
    pub(super) fn find_submodule_directory(&self, path: &Path) -> Option<PathBuf> {
        let root = self.get_working_directory();
        let is_directory = |path: &Path| root.join(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        path.ancestors().all(is_directory).then(|| root.join(path))
    }

    /// Returns a handle for reading the refs, objects and config of the repository `git_dir`. It starts no process.
    pub(super) fn bind_repository(&self, git_dir: &Path) -> Self {
        // Without a work tree, git would change to `core.worktree`, which may no longer exist.
        Self { git_dir: git_dir.into(), common_dir: git_dir.into(), work_tree: Some(git_dir.into()), ..self.clone() }
    }
}

/// Returns whether `directory` is a git directory.
pub(super) fn is_git_dir(directory: &Path) -> bool {
    directory.join("HEAD").is_file() && directory.join("objects").is_dir()
}

/// Returns the names of the repositories in `modules/` of `git_dir`. A name can have several components.
pub(super) fn list_module_names(git_dir: &Path) -> Result<Vec<PathBuf>> {
    let modules_directory = git_dir.join("modules");
    let mut names = Vec::new();
    let mut pending_names = if modules_directory.is_dir() { vec![PathBuf::new()] } else { Vec::new() };
    while let Some(name) = pending_names.pop() {
        let directory = modules_directory.join(&name);
        if is_git_dir(&directory) {
            names.push(name);
            continue;
        }
        for entry in directory.read_dir()? {
            let entry = entry?;
            let is_temporary = entry.file_name().to_string_lossy().starts_with(TEMPORARY_DIRECTORY_PREFIX);
            if entry.file_type()?.is_dir() && !is_temporary {
                pending_names.push(name.join(entry.file_name()));
            }
        }
    }
    Ok(names)
}
