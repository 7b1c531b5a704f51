//! A temporary index and object store, for inspecting a checkout's content without changing the repository.

use std::fs;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::common::error::{Context, Result};
use crate::git::history::MergePreview;
use crate::git::refs::CommitId;
use crate::git::{Git, decode_path, split_nul_fields};
use crate::process::Command;

/// A temporary git index, which is deleted on drop.
pub struct ScratchIndex<'a> {
    git: &'a Git,
    directory: TempDir,
}

impl<'a> ScratchIndex<'a> {
    fn create_empty(git: &'a Git) -> Result<Self> {
        Ok(Self { git, directory: create_private_temporary_directory()? })
    }

    /// Creates an index with the tree of `commit`.
    pub fn from_commit(git: &'a Git, commit: &CommitId) -> Result<Self> {
        let index = Self::create_empty(git)?;
        index.build_command(["read-tree", commit.as_str()]).run_checked()?;
        Ok(index)
    }

    /// Creates a copy of the checkout's own index.
    pub fn from_checkout(git: &'a Git) -> Result<Self> {
        let index = Self::create_empty(git)?;
        if let Ok(mut original) = File::open(git.get_git_dir().join("index")) {
            let mut copy = fs::File::create(index.get_path())?;
            std::io::copy(&mut original, &mut copy).context("cannot copy git's index")?;
            // git trusts an entry's cached times only if they are older than the index file.
            copy.set_modified(original.metadata()?.modified()?)?;
        }
        Ok(index)
    }

    /// Builds a git command that uses this index.
    pub fn build_command<'b>(&self, args: impl IntoIterator<Item = &'b str>) -> Command {
        self.configure_command(self.git.build_command(args))
    }

    /// Adds empty entries for `paths` (`-z` input), so that a diff shows new files whose content is not stored.
    pub fn add_placeholder_entries(&self, paths: Vec<u8>) -> Result<()> {
        // `git add -N` would match every path against every other, and would inspect submodules.
        let empty_blob = self.build_command(["hash-object", "-w", "--stdin"]).capture_text()?;
        let format_entry = |path: &[u8]| {
            let metadata = self.git.get_working_directory().join(decode_path(path)).symlink_metadata();
            let mode = if metadata.is_ok_and(|metadata| metadata.is_symlink()) { "120000" } else { "100644" };
            [format!("{mode} {empty_blob}\t").as_bytes(), path, b"\0"].concat()
        };
        let entries: Vec<u8> = split_nul_fields(&paths).flat_map(format_entry).collect();
        self.build_command(["update-index", "-z", "--index-info"]).with_stdin(entries).run_checked()
    }

    /// Makes a git command use this index.
    pub fn configure_command(&self, command: Command) -> Command {
        command.with_env_variable("GIT_INDEX_FILE", self.get_path())
    }

    fn get_path(&self) -> PathBuf {
        self.directory.path().join("index")
    }
}

/// A temporary object directory for snapshots and merges, so that they add nothing to the repository.
///
/// Only commands that it configures can read the commits that it creates.
pub struct TemporaryObjectStore {
    directory: TempDir,
    repository: Git,
}

impl TemporaryObjectStore {
    /// Creates a store that has the repository's objects as alternates.
    pub fn new(git: &Git) -> Result<Self> {
        let objects = create_private_temporary_directory()?;
        fs::create_dir(objects.path().join("info"))?;
        let repository_objects = git.get_common_dir().join("objects");
        fs::write(objects.path().join("info/alternates"), repository_objects.as_os_str().as_encoded_bytes())?;
        Ok(Self { directory: objects, repository: git.to_repository() })
    }

    /// Makes a git command write its objects to this store.
    pub fn configure_command(&self, command: Command) -> Command {
        command.with_env_variable("GIT_OBJECT_DIRECTORY", self.directory.path())
    }

    /// Creates a child commit of `head` with all files of `checkout` that are not ignored.
    pub fn snapshot_checkout(&self, checkout: &Git, head: &CommitId) -> Result<CommitId> {
        let checkout = checkout.with_submodules_guarded()?;
        let index = ScratchIndex::from_checkout(&checkout)?;
        let configure = |command: Command| self.configure_command(command.with_label("git"));
        // A split index would put its shared part in the repository.
        let add_arguments = ["-c", "core.splitIndex=false", "add", "--all", "--sparse", "--ignore-errors"];
        let output = configure(index.build_command(add_arguments)).capture_output()?;
        // Status 1 means that a path was skipped, such as a nested repository with no commit.
        if output.status.code() != Some(1) {
            output.require_success()?;
        }
        checkout.stage_submodule_snapshots(&|args| {
            configure(index.build_command(["-c", "core.splitIndex=false"]).with_args(args))
        })?;
        self.create_commit(
            &checkout,
            &configure(index.build_command(["-c", "core.splitIndex=false", "write-tree"])).capture_text()?,
            &[head],
        )
    }

    /// Creates a commit in this store.
    pub fn create_commit(&self, git: &Git, tree: &str, parents: &[&CommitId]) -> Result<CommitId> {
        Ok(self.configure_command(git.build_internal_commit_command(tree, parents, "-")).capture_text()?.parse()?)
    }

    /// Does what [`Git::create_virtual_base`] does, in this store.
    pub fn create_virtual_base(&self, git: &Git, base: &CommitId, merged_tips: &[CommitId]) -> Result<CommitId> {
        let (tree, parents) = build_virtual_merge_inputs(base, merged_tips);
        if merged_tips.is_empty() { Ok(base.clone()) } else { self.create_commit(git, &tree, &parents) }
    }

    /// Computes the merge of two commits in this store.
    pub fn simulate_merge(&self, git: &Git, ours: &CommitId, theirs: &CommitId) -> Result<MergePreview> {
        MergePreview::from_merge_tree(self.configure_command(git.build_merge_tree_command(ours, &[theirs])))
    }

    /// Computes the merge of `ours` with each of `theirs`, in one process.
    pub fn simulate_merges(&self, git: &Git, ours: &CommitId, theirs: &[&CommitId]) -> Result<Vec<MergePreview>> {
        let previews =
            MergePreview::collect_from_merge_tree(self.configure_command(git.build_merge_tree_command(ours, theirs)))?;
        anyhow::ensure!(
            previews.len() == theirs.len(),
            "git merge-tree printed fewer results than it was given merges"
        );
        Ok(previews)
    }

    /// Copies the packs that a partial clone fetched into this store to the repository, so that it fetches them once.
    fn save_fetched_packs(&self) -> Result<()> {
        for entry in self.directory.path().join("pack").read_dir().into_iter().flatten() {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "promisor") {
                let pack = fs::read(path.with_extension("pack"))?;
                self.repository
                    .build_command(["index-pack", "--stdin", "--promisor"])
                    .with_stdin(pack)
                    .run_checked()?;
            }
        }
        Ok(())
    }
}

impl Drop for TemporaryObjectStore {
    fn drop(&mut self) {
        if let Err(error) = self.save_fetched_packs() {
            log::warn!("cannot save the objects that were fetched into a temporary store: {error:#}");
        }
    }
}

/// Creates a directory with mode 0700, because it will hold the user's files in a shared location.
fn create_private_temporary_directory() -> Result<TempDir> {
    let result = tempfile::Builder::new().prefix("inspan-").permissions(Permissions::from_mode(0o700)).tempdir();
    result.context("cannot create a temporary directory")
}

/// Returns the tree and the parents of a commit that has the files of `base` and `merged_tips` as ancestors.
pub fn build_virtual_merge_inputs<'a>(base: &'a CommitId, merged_tips: &'a [CommitId]) -> (String, Vec<&'a CommitId>) {
    (format!("{base}^{{tree}}"), [base].into_iter().chain(merged_tips).collect())
}
