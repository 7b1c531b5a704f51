//! Fills and empties the directory of a submodule.
//!
//! The `.git` file is written last and deleted first, so that an interrupted checkout never appears as deleted files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::error::{Context, Diagnostic, Result};
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::{Submodule, is_git_dir};
use crate::git::submodule::gitlinks::Gitlink;
use crate::git::submodule::report::{SUBMODULE_PATH_OCCUPIED, build_missing_commit_error};
use crate::git::submodule::repository::RepositoryCopy;
use crate::git::submodule::sources::SubmoduleSources;

/// A submodule whose directory exists, and is not checked out.
pub(super) struct EmptySubmodule<'a> {
    pub parent: &'a Git,
    pub gitlink: &'a Gitlink,
    pub name: &'a str,
    pub sources: &'a SubmoduleSources,
    /// The directory is being rebuilt, so its files are the submodule's.
    pub is_rebuild: bool,
}

impl EmptySubmodule<'_> {
    /// Checks out the submodule, or returns `None` if it is not initialized. It overwrites no file.
    pub fn populate_directory(&self) -> Result<Option<Submodule>> {
        if !self.is_initialized() {
            return Ok(None);
        }
        let git_dir = self.get_git_dir();
        if is_git_dir(&git_dir) {
            return self.attach_repository().map(Some);
        }
        let Some(source_git_dir) = self.sources.iter_repositories().next() else { return Ok(None) };
        let directory = self.get_directory();
        if !self.is_rebuild && !is_empty_directory(&directory) {
            let message = format!("the submodule directory {} contains other files", directory.display());
            return Err(Diagnostic::new(SUBMODULE_PATH_OCCUPIED, message).with_hint("move them elsewhere").into());
        }
        let is_source_primary = source_git_dir == self.sources.primary.git_dir;
        let work_tree = Some(directory.as_path());
        RepositoryCopy { source_git_dir: &source_git_dir, is_source_primary, git_dir: &git_dir, work_tree }
            .create_repository(self.parent)?;
        let checkout = self.open_checkout()?;
        if let Err(error) = self.set_head(&checkout, &source_git_dir) {
            fs::remove_dir_all(&git_dir)?;
            return Err(error);
        }
        write_commit_files(&checkout, &self.gitlink.commit)?;
        checkout.write_git_file()?;
        checkout.run_post_checkout_hook(&self.gitlink.commit)?;
        Ok(Some(Submodule::new(self.gitlink, checkout)))
    }

    /// Returns whether the submodule is registered in the config, or is in use in the primary checkout.
    fn is_initialized(&self) -> bool {
        let get_setting = |variable: &str| self.parent.get_setting(&format!("submodule.{}.{variable}", self.name));
        if get_setting("url").is_some() && get_setting("active") != Some("false") {
            return true;
        }
        if self.sources.template_directory.as_ref().is_some_and(|directory| directory.join(".git").exists()) {
            return true;
        }
        if self.get_git_dir().join("index").exists() {
            return self.is_rebuild; // otherwise `git submodule deinit` emptied it
        }
        // A nested submodule that a workspace added is registered only in that workspace's copy of the config.
        self.sources.primary.work_tree.is_some() || self.sources.is_nested() && !self.sources.has_primary_repository()
    }

    /// Checks out the repository that this checkout already has. Its `HEAD` and its index are kept, if it has an index.
    fn attach_repository(&self) -> Result<Submodule> {
        let checkout = self.open_checkout()?;
        if let Some(old_directory) = self.find_previous_directory()? {
            let directory = self.get_directory();
            fs::rename(&old_directory, &directory)
                .with_context(|| format!("cannot move {} to {}", old_directory.display(), directory.display()))?;
            self.parent.delete_empty_directories(&old_directory.with_file_name(""));
            for nested in checkout.list_stored_submodules()? {
                nested.checkout.link_work_tree()?;
            }
        } else if checkout.git_dir.join("index").exists() {
            checkout.write_missing_files()?;
        } else {
            self.set_head(&checkout, &checkout.git_dir)?;
            write_commit_files(&checkout, &self.gitlink.commit)?;
        }
        checkout.link_work_tree()?;
        Ok(Submodule::new(self.gitlink, checkout))
    }

    /// Returns the directory that git left behind when the submodule was renamed.
    fn find_previous_directory(&self) -> Result<Option<PathBuf>> {
        let Some(directory) = self.parent.find_linked_directory(&self.get_git_dir())? else { return Ok(None) };
        let relative_path = directory.strip_prefix(self.parent.get_working_directory()).ok();
        let gitlink_paths = self.parent.list_gitlink_paths()?;
        if relative_path.is_some_and(|path| !gitlink_paths.iter().any(|other| other == path)) {
            return Ok(Some(directory));
        }
        let message = format!("its repository `{}` is checked out at {}", self.name, directory.display());
        Err(Diagnostic::new(SUBMODULE_PATH_OCCUPIED, message).into())
    }

    /// Detaches `HEAD` at the gitlink's commit. A missing commit is to be fetched into `fetch_git_dir`.
    fn set_head(&self, checkout: &Git, fetch_git_dir: &Path) -> Result<()> {
        let commit = &self.gitlink.commit;
        let command = checkout.build_offline_command(["update-ref", "--no-deref", "-m", "inspan: checked out", "HEAD"]);
        let command = command.with_arg(commit.as_str());
        if !command.clone().capture_output()?.status.success() {
            if !self.sources.import_commit(checkout, commit)? {
                return Err(build_missing_commit_error(&self.sources.get_full_path(), commit, fetch_git_dir));
            }
            command.run_checked()?;
        }
        checkout.ensure_no_filters_in_commit(commit)
    }

    fn open_checkout(&self) -> Result<Git> {
        let git_dir = self.get_git_dir();
        self.parent.open_submodule_at(&self.gitlink.path, &git_dir, &git_dir, &self.get_directory())
    }

    fn get_git_dir(&self) -> PathBuf {
        self.parent.git_dir.join("modules").join(self.name)
    }

    fn get_directory(&self) -> PathBuf {
        self.parent.get_working_directory().join(&self.gitlink.path)
    }
}

impl Git {
    /// Writes the files of the index that do not exist. Existing files may have been edited, and are kept.
    pub fn write_missing_files(&self) -> Result<()> {
        let missing_paths = self.build_command(["ls-files", "-z", "--deleted", "--deduplicate"]).capture_bytes()?;
        self.build_command(["checkout-index", "--index", "-z", "--stdin"]).with_stdin(missing_paths).run_checked()
    }

    /// Deletes the files of `submodule`, which has no changes, and keeps its repository in `modules/`.
    pub(super) fn empty_submodule(&self, submodule: &Submodule) -> Result<()> {
        let Submodule { checkout, .. } = &self.absorb_git_dir(submodule)?;
        for nested in checkout.list_submodules()? {
            checkout.empty_submodule(&nested)?;
        }
        checkout.build_command(["update-index", "-q", "--ignore-submodules", "--refresh"]).capture_output()?;
        let empty_tree = checkout.build_command(["mktree"]).with_stdin("").capture_text()?;
        let old_index = checkout.git_dir.join("inspan-index");
        fs::remove_file(checkout.get_working_directory().join(".git"))?;
        fs::rename(checkout.git_dir.join("index"), &old_index)?;
        checkout
            .build_command(["read-tree", "-m", "-u", "HEAD", &empty_tree])
            .with_env_variable("GIT_INDEX_FILE", &old_index)
            .run_checked()?;
        Ok(fs::remove_file(old_index)?)
    }

    /// Moves the `.git` directory of an embedded `submodule` to `modules/`, and returns the submodule afterwards.
    pub(super) fn absorb_git_dir(&self, submodule: &Submodule) -> Result<Submodule> {
        if !submodule.is_embedded() {
            return Ok(submodule.clone());
        }
        let path = &submodule.path;
        self.with_submodules_guarded()?
            .build_command(["submodule", "--quiet", "absorbgitdirs", "--"])
            .with_arg(path)
            .with_env_variable("GIT_LITERAL_PATHSPECS", "1")
            .run_checked()?;
        let commit = submodule.recorded_commit.clone();
        self.open_gitlink(&Gitlink { path: path.clone(), commit, conflicting_commits: Vec::new() })?
            .filter(|absorbed| !absorbed.is_embedded())
            .with_context(|| format!("git did not move the repository of submodule {}", path.display()))
    }
}

/// Writes the index and the files of `commit`, which is the `HEAD` of `checkout`.
fn write_commit_files(checkout: &Git, commit: &CommitId) -> Result<()> {
    if is_empty_directory(checkout.get_working_directory()) {
        let arguments = ["read-tree", "--reset", "-u", "--no-recurse-submodules", commit.as_str()];
        return checkout.build_checkout_command(arguments).with_label("git read-tree").run_checked();
    }
    checkout.build_command(["read-tree", commit.as_str()]).run_checked()?;
    checkout.write_missing_files()
}

fn is_empty_directory(directory: &Path) -> bool {
    directory.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
