//! Finds the repositories that other checkouts of a project have for a submodule.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::common::error::Result;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::is_git_dir;
use crate::git::submodule::gitlinks::SubmoduleNames;
use crate::git::{Git, discover};

/// Where one checkout has, or would have, a superproject or a submodule.
#[derive(Clone)]
pub(super) struct RepositoryLocation {
    pub git_dir: PathBuf,
    /// `None` if it is not checked out.
    pub work_tree: Option<PathBuf>,
}

impl RepositoryLocation {
    /// Locates the submodule `name`. `is_path_declared` tells that this checkout's `.gitmodules` has it at `path`.
    fn locate_submodule(&self, name: &str, path: &Path, is_path_declared: bool) -> Self {
        let modules_directory = self.git_dir.join("modules");
        let stored_git_dir = modules_directory.join(name);
        let checkout = self.work_tree.as_ref().and_then(|root| discover::find_checkout_at(&root.join(path)).ok()?);
        // On another branch, the path can belong to another submodule.
        let is_same_submodule =
            |git_dir: &Path| is_path_declared || git_dir == stored_git_dir || !git_dir.starts_with(&modules_directory);
        match checkout.filter(|paths| is_same_submodule(&paths.git_dir)) {
            Some(paths) => Self { git_dir: paths.common_dir, work_tree: Some(paths.root) },
            None => Self { git_dir: stored_git_dir, work_tree: None },
        }
    }
}

/// The counterparts of one superproject or submodule in all checkouts of the project.
pub(super) struct SubmoduleSources {
    /// The checkout in which the operation started.
    git: Git,
    pub primary: RepositoryLocation,
    primary_names: OnceLock<SubmoduleNames>,
    /// Its directory in a checkout whose submodules count as initialized, in addition to the primary checkout's.
    pub template_directory: Option<PathBuf>,
    /// The name and the path of each submodule from the top-level checkout down to this one.
    ancestry: Vec<(String, PathBuf)>,
}

impl SubmoduleSources {
    /// Creates the sources of the top-level checkout `git`, whose project has its primary checkout at `primary_root`.
    pub fn new(git: &Git, primary_root: &Path) -> Result<Self> {
        let primary = match discover::find_checkout_at(primary_root)? {
            Some(paths) => RepositoryLocation { git_dir: paths.git_dir, work_tree: Some(paths.root) },
            None => RepositoryLocation { git_dir: git.common_dir.clone(), work_tree: None },
        };
        Ok(Self {
            git: git.clone(),
            primary,
            primary_names: OnceLock::new(),
            template_directory: None,
            ancestry: Vec::new(),
        })
    }

    /// Returns the sources of the submodule `name` at `path`.
    pub fn select_submodule(&self, name: &str, path: &Path) -> Self {
        let read_names = || {
            let file = self.primary.work_tree.as_ref().map(|root| root.join(".gitmodules"))?;
            file.is_file().then(|| self.git.read_names_from_file(&file).ok())?
        };
        let declared_path = self.primary_names.get_or_init(|| read_names().unwrap_or_default()).find_path(name);
        Self {
            git: self.git.clone(),
            primary: self.primary.locate_submodule(name, declared_path.unwrap_or(path), declared_path.is_some()),
            primary_names: OnceLock::new(),
            template_directory: self.template_directory.as_ref().map(|directory| directory.join(path)),
            ancestry: [&self.ancestry[..], &[(name.to_owned(), path.to_owned())]].concat(),
        }
    }

    /// Returns the submodule's path in the top-level checkout.
    pub fn get_full_path(&self) -> PathBuf {
        self.ancestry.iter().map(|(_, path)| path).collect()
    }

    /// Returns whether this is a submodule of a submodule.
    pub fn is_nested(&self) -> bool {
        self.ancestry.len() > 1
    }

    /// Returns whether the primary checkout has a repository for the submodule.
    pub fn has_primary_repository(&self) -> bool {
        is_git_dir(&self.primary.git_dir)
    }

    /// Returns the git directories that exist for the submodule, with the primary checkout's first.
    ///
    /// The others are only looked up if the iterator is advanced beyond it.
    pub fn iter_repositories(&self) -> impl Iterator<Item = PathBuf> {
        let locate = |location: RepositoryLocation| {
            self.ancestry.iter().fold(location, |parent, (name, path)| parent.locate_submodule(name, path, false))
        };
        let other_git_dirs = std::iter::once(())
            .flat_map(|()| self.list_top_level_locations())
            .map(move |location| locate(location).git_dir)
            .filter(|git_dir| *git_dir != self.primary.git_dir);
        std::iter::once(self.primary.git_dir.clone()).chain(other_git_dirs).filter(|git_dir| is_git_dir(git_dir))
    }

    /// Returns the first repository that has `commit`.
    pub fn find_repository_with_commit(&self, commit: &CommitId) -> Result<Option<PathBuf>> {
        for git_dir in self.iter_repositories() {
            if self.git.bind_repository(&git_dir).has_commit_object(commit)? {
                return Ok(Some(git_dir));
            }
        }
        Ok(None)
    }

    /// Makes `commit` and its history available in `repository`. Returns `false` if no checkout has them.
    pub fn import_commit(&self, repository: &Git, commit: &CommitId) -> Result<bool> {
        if repository.has_complete_commit(commit)? {
            return Ok(true);
        }
        for git_dir in self.iter_repositories().filter(|git_dir| *git_dir != repository.common_dir) {
            if self.git.bind_repository(&git_dir).has_commit_object(commit)? {
                repository.import_objects(&git_dir)?;
                if repository.has_complete_commit(commit)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Returns the starting checkout, the other worktrees, and the git directories of shelved and removed workspaces.
    fn list_top_level_locations(&self) -> Vec<RepositoryLocation> {
        let Git { common_dir, git_dir, work_tree, .. } = &self.git;
        let mut locations = vec![
            RepositoryLocation { git_dir: git_dir.clone(), work_tree: work_tree.clone() },
            RepositoryLocation { git_dir: common_dir.clone(), work_tree: None },
        ];
        for parent in ["worktrees", "inspan/trash"] {
            for entry in common_dir.join(parent).read_dir().into_iter().flatten().flatten() {
                let link = std::fs::read_to_string(entry.path().join("gitdir")).ok().filter(|_| parent == "worktrees");
                let work_tree = link.map(|link| entry.path().join(link.trim_end()).with_file_name(""));
                locations.push(RepositoryLocation { git_dir: entry.path(), work_tree });
            }
        }
        locations
    }
}
