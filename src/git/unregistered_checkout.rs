//! A checkout that is not a registered worktree: files and an index in a directory, which a new worktree can adopt.

use std::collections::BTreeSet;
use std::fs;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Result};
use crate::git::drivers::list_paths_using_drivers;
use crate::git::filesystem_timestamp::FilesystemTimestamp;
use crate::git::refs::CommitId;
use crate::git::{Git, parse_nul_paths};

const FILES_DIRECTORY: &str = "files";
const INDEX_FILE: &str = "index";

/// The inputs and the creation time of a complete unregistered checkout.
#[derive(Serialize, Deserialize)]
pub struct UnregisteredCheckout {
    commit: CommitId,
    #[serde(rename = "rules")]
    config_digest: String,
    #[serde(rename = "mark")]
    timestamp: FilesystemTimestamp,
    /// Files that need a filter were omitted, because a filter's output can depend on anything.
    #[serde(rename = "lacks_files")]
    has_omitted_files: bool,
}

/// Sets the index's modification time into the future, because git rereads each file that was written in the same
/// second as the index.
fn advance_index_mtime(index: &Path) -> Result<()> {
    Ok(File::open(index)?.set_modified(SystemTime::now() + Duration::from_secs(2))?)
}

impl Git {
    /// Checks out `commit` into the empty `directory`. It runs no hook and no filter, not even the user's.
    pub fn create_unregistered_checkout(&self, directory: &Path, commit: &CommitId) -> Result<UnregisteredCheckout> {
        let files_directory = directory.join(FILES_DIRECTORY);
        let index = directory.join(INDEX_FILE);
        fs::create_dir(&files_directory)?;
        let git = Self { work_tree: Some(files_directory.clone()), ..self.to_repository() };
        let config_digest = git.compute_config_digest().context("the digest of git's settings cannot be computed")?;
        let (guard, filters) = self.guard.with_hooks_and_filters_disabled();
        let git = Self { guard: Arc::new(guard), ..git };
        // A split index would put its shared part in the repository.
        let build_command = |args: &[&str]| {
            git.build_checkout_command(["-c", "core.splitIndex=false"].into_iter().chain(args.iter().copied()))
                .with_label(format!("git {}", args[0]))
                .with_env_variable("GIT_INDEX_FILE", &index)
        };
        build_command(&["read-tree", "--reset", "-u", "--no-recurse-submodules", commit.as_str()]).run_checked()?;

        let mut omitted_paths = BTreeSet::new();
        if !filters.is_empty() {
            let paths = build_command(&["ls-files", "-z"]).capture_bytes()?;
            for (path, _) in list_paths_using_drivers(build_command(&["check-attr"]), paths, "filter", &filters)? {
                if fs::remove_file(files_directory.join(&path)).is_ok() {
                    omitted_paths.insert(path);
                }
            }
        }
        advance_index_mtime(&index)?;
        let timestamp = FilesystemTimestamp::wait_for_next_tick(directory.parent().context("no parent directory")?)?;
        let differing_paths = parse_nul_paths(
            &build_command(&["ls-files", "-z", "--modified", "--others", "--directory"]).capture_bytes()?,
        );
        if let Some(path) = differing_paths.iter().find(|path| !omitted_paths.contains(*path)) {
            anyhow::bail!("{} changed during the checkout", path.display());
        }
        Ok(UnregisteredCheckout {
            commit: commit.clone(),
            config_digest,
            timestamp,
            has_omitted_files: !omitted_paths.is_empty(),
        })
    }

    /// Exchanges the files in `directory` with this empty worktree.
    ///
    /// It fails, and changes nothing, unless [`Self::finish_adopted_checkout`] can then produce the same result as a
    /// new checkout of `head`.
    pub fn adopt_unregistered_checkout(
        &self,
        directory: &Path,
        checkout: &UnregisteredCheckout,
        head: &CommitId,
    ) -> Result<()> {
        let files_directory = directory.join(FILES_DIRECTORY);
        let read_permissions =
            |path: &Path| path.metadata().map(|metadata| (metadata.mode(), metadata.uid(), metadata.gid()));
        let reason = if self.compute_config_digest().as_ref() != Some(&checkout.config_digest) {
            "git's settings have changed"
        } else if read_permissions(&files_directory)? != read_permissions(self.get_working_directory())? {
            "the permissions of new files have changed"
        } else if checkout.commit != *head && self.has_attribute_changes(&checkout.commit, head)? {
            "the attributes have changed"
        } else if checkout.timestamp.list_paths_if_unmodified(directory, &|_| false).is_none() {
            "its files were modified"
        } else {
            fs::copy(directory.join(INDEX_FILE), self.get_temporary_index_path())?;
            fs::copy(self.get_working_directory().join(".git"), files_directory.join(".git"))?;
            return Ok(renameat_with(CWD, &files_directory, CWD, self.get_working_directory(), RenameFlags::EXCHANGE)?);
        };
        anyhow::bail!(reason)
    }

    /// Updates the adopted files to `head`. The index is installed last, because its presence marks a complete
    /// checkout.
    pub fn finish_adopted_checkout(&self, checkout: &UnregisteredCheckout, head: &CommitId) -> Result<()> {
        if checkout.commit != *head || checkout.has_omitted_files {
            advance_index_mtime(&self.get_temporary_index_path())?;
            self.build_reset_command()
                .with_env_variable("GIT_INDEX_FILE", self.get_temporary_index_path())
                .run_checked()?; // rewrites the index
        }
        fs::rename(self.get_temporary_index_path(), self.git_dir.join(INDEX_FILE))?;
        self.run_post_checkout_hook(head)
    }

    /// Reads the entry count from the index header. It returns `None` for a split index.
    pub fn count_tracked_files(&self) -> Result<Option<u32>> {
        let mut count = [0; 4];
        File::open(self.git_dir.join(INDEX_FILE))?.read_exact_at(&mut count, 8)?;
        Ok(self.get_setting("core.splitindex").is_none().then_some(u32::from_be_bytes(count)))
    }

    fn get_temporary_index_path(&self) -> PathBuf {
        self.git_dir.join("inspan-index")
    }

    /// Returns whether a `.gitattributes` file differs. git would not rewrite a file whose line endings or encoding
    /// alone changed.
    fn has_attribute_changes(&self, from: &CommitId, to: &CommitId) -> Result<bool> {
        let args = ["diff-tree", "-r", "--name-only", "-z", from.as_str(), to.as_str(), "--"];
        Ok(!self.build_command(args).with_arg(":(glob,icase)**/.gitattributes").capture_bytes()?.is_empty())
    }
}
