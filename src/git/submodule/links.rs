//! Writes and repairs the links between a submodule's directory and its repository: `.git` and `core.worktree`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::common::error::{Context, Result};
use crate::git::discover::compute_relative_path;
use crate::git::submodule::discovery::{Submodule, is_git_dir};
use crate::git::submodule::gitlinks::Gitlink;
use crate::git::{Git, decode_path, discover};

const MAX_GIT_FILE_BYTES: u64 = 8192;

impl Git {
    /// Links each submodule to its repository again, after this checkout or its git directory has moved.
    pub fn repair_submodule_links(&self) -> Result<()> {
        for Submodule { checkout, .. } in self.list_stored_submodules()? {
            let paths = discover::find_checkout_at(checkout.get_working_directory())?;
            if paths.is_none_or(|paths| paths.git_dir != checkout.git_dir) {
                checkout.link_work_tree()?;
            }
        }
        Ok(())
    }

    /// Returns the submodules at any depth of a checkout whose git directory and files have been moved to the trash.
    ///
    /// It omits a submodule with an embedded `.git` directory.
    pub fn list_trashed_submodules(&self, git_dir: &Path, files_directory: &Path) -> Result<Vec<Submodule>> {
        if !git_dir.join("modules").is_dir() || !files_directory.is_dir() {
            return Ok(Vec::new());
        }
        // Only the index is read from the trashed git directory, whose `commondir` is no longer valid.
        let superproject = Self { work_tree: Some(files_directory.into()), ..self.to_repository() };
        let listing = superproject.build_command(["ls-files", "-z", "--stage"]);
        let gitlinks = Self::parse_index_gitlinks(listing.with_env_variable("GIT_INDEX_FILE", git_dir.join("index")))?;
        Self { git_dir: git_dir.into(), ..superproject }.open_stored_submodules(&gitlinks)
    }

    /// Returns the submodules at any depth whose repository is in `modules/`, even if their links are broken.
    pub(super) fn list_stored_submodules(&self) -> Result<Vec<Submodule>> {
        if !self.git_dir.join("modules").is_dir() {
            return Ok(Vec::new());
        }
        self.open_stored_submodules(&self.list_gitlinks()?)
    }

    fn open_stored_submodules(&self, gitlinks: &[Gitlink]) -> Result<Vec<Submodule>> {
        let mut submodules = Vec::new();
        for gitlink in gitlinks {
            let Some(directory) = self.find_submodule_directory(&gitlink.path) else { continue };
            let Some(git_dir) = find_stored_git_dir(&self.git_dir, &directory) else { continue };
            let checkout = self.open_submodule_at(&gitlink.path, &git_dir, &git_dir, &directory)?;
            let nested_submodules = checkout.list_stored_submodules()?;
            submodules.push(Submodule::new(gitlink, checkout));
            submodules.extend(nested_submodules.into_iter().map(|nested| nested.with_parent_path(&gitlink.path)));
        }
        Ok(submodules)
    }

    /// Points this submodule's repository and its directory at each other.
    pub(super) fn link_work_tree(&self) -> Result<()> {
        let scope = if self.git_dir.join("config.worktree").exists() { "--worktree" } else { "--local" };
        self.build_command(["config", scope, "core.worktree"])
            .with_arg(compute_relative_path(&self.git_dir, self.get_working_directory()))
            .run_checked()?;
        self.write_git_file()
    }

    /// Writes the `.git` file of this submodule, by which git considers it checked out.
    pub(super) fn write_git_file(&self) -> Result<()> {
        let target = compute_relative_path(self.get_working_directory(), &self.git_dir);
        let file = self.get_working_directory().join(".git");
        let content = [b"gitdir: ", target.as_os_str().as_encoded_bytes(), b"\n"].concat();
        if file.is_symlink() {
            fs::remove_file(&file)?;
        }
        fs::write(&file, content).with_context(|| format!("cannot write {}", file.display()))
    }
}

/// Returns the repository in `modules/` of `parent_git_dir` whose name ends the `.git` file of `directory`.
fn find_stored_git_dir(parent_git_dir: &Path, directory: &Path) -> Option<PathBuf> {
    let file = directory.join(".git");
    file.symlink_metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() < MAX_GIT_FILE_BYTES)?;
    let target = decode_path(fs::read(file).ok()?.strip_prefix(b"gitdir: ")?.trim_ascii_end());
    let components: Vec<Component> = target.components().collect();
    (0..components.len())
        .map(|index| &components[index..])
        .filter(|suffix| suffix[0].as_os_str() == "modules" && !suffix.contains(&Component::ParentDir))
        .map(|suffix| parent_git_dir.join(PathBuf::from_iter(suffix)))
        .find(|git_dir| {
            is_git_dir(git_dir) && git_dir.canonicalize().is_ok_and(|path| path.starts_with(parent_git_dir))
        })
}
