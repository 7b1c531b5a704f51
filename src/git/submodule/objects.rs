//! Shares objects between the repositories of a submodule by hard links, as `git clone --local` does.
//!
//! `git fetch` would be subject to `protocol.file.allow`, and would run a program in a repository that an agent can
//! configure.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::common::error::{Context, Result};
use crate::common::filesystem::write_atomically;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::process::Command;

/// A concurrent `git gc` can delete the files that were listed, and then the listing is repeated.
const MAX_LINK_ATTEMPTS: usize = 5;

/// The files of a pack, in the order of linking. git uses a pack once its index exists.
const PACK_EXTENSIONS: [&str; 5] = ["pack", "promisor", "mtimes", "rev", "idx"];

impl Git {
    /// Builds a command that fetches nothing, even in a partial clone.
    pub(super) fn build_offline_command<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        self.build_command(args).with_env_variable("GIT_NO_LAZY_FETCH", "1").with_env_variable("GIT_ALLOW_PROTOCOL", "")
    }

    /// Returns whether this repository has the object of `commit`.
    pub(super) fn has_commit_object(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.build_offline_command(["cat-file", "-e", commit.as_str()]).capture_output()?.status.success())
    }

    /// Returns whether this repository has `commit` with its files and its history.
    pub(super) fn has_complete_commit(&self, commit: &CommitId) -> Result<bool> {
        let arguments = ["rev-list", "--quiet", "--objects", "--exclude-promisor-objects", commit.as_str()];
        Ok(self.has_commit_object(commit)?
            && self.build_offline_command(arguments).with_args(["--not", "--all"]).capture_output()?.status.success())
    }

    /// Returns whether `descendant` contains `ancestor`. It is `false` if either is missing.
    pub(super) fn contains_commit(&self, descendant: &CommitId, ancestor: &CommitId) -> Result<bool> {
        let arguments = ["merge-base", "--is-ancestor", ancestor.as_str(), descendant.as_str()];
        Ok(self.build_offline_command(arguments).capture_output()?.status.success())
    }

    /// Adds the objects of the repository `source_git_dir` to this one.
    pub(super) fn import_objects(&self, source_git_dir: &Path) -> Result<()> {
        let read_boundaries = |git_dir: &Path| -> BTreeSet<CommitId> {
            let text = fs::read_to_string(git_dir.join("shallow")).unwrap_or_default();
            text.lines().filter_map(|line| line.parse().ok()).collect()
        };
        let mut boundaries = read_boundaries(&self.common_dir);
        let boundary_count = boundaries.len();
        for boundary in read_boundaries(source_git_dir) {
            // A commit that is already here keeps its history.
            if !boundaries.contains(&boundary) && !self.has_commit_object(&boundary)? {
                boundaries.insert(boundary);
            }
        }
        if boundaries.len() > boundary_count {
            let text: String = boundaries.iter().map(|boundary| format!("{boundary}\n")).collect();
            write_atomically(&self.common_dir.join("shallow"), text.as_bytes())?;
        }
        link_objects(source_git_dir, &self.common_dir)
    }

    /// Keeps `commits` reachable by refs below `namespace`, and deletes those that another of them makes redundant.
    pub(super) fn pin_commits(&self, namespace: &str, commits: &BTreeSet<CommitId>) -> Result<()> {
        let listing = self.build_command(["for-each-ref", "--format=%(objectname)", namespace]).capture_text()?;
        let pinned_ids: BTreeSet<&str> = listing.lines().collect();
        let all_ids = commits.iter().map(CommitId::as_str).chain(pinned_ids.iter().copied());
        let listing = self.build_offline_command(["merge-base", "--independent"]).with_args(all_ids).capture_text()?;
        let tip_ids: BTreeSet<&str> = listing.lines().collect();
        // The new refs are written first, because a transaction that is killed can be applied in part.
        for (verb, ids) in [("create", &tip_ids - &pinned_ids), ("delete", &pinned_ids - &tip_ids)] {
            let commands: String = ids.iter().map(|id| format!("{verb} {namespace}/{id} {id}\n")).collect();
            if !commands.is_empty() {
                self.build_command(["update-ref", "--stdin"]).with_stdin(commands).run_checked()?;
            }
        }
        Ok(())
    }
}

/// Links the objects and the LFS files that `destination_git_dir` lacks. It copies those that cannot be linked.
pub(super) fn link_objects(source_git_dir: &Path, destination_git_dir: &Path) -> Result<()> {
    let link_all = || {
        let link = |path: &PathBuf| link_file(&source_git_dir.join(path), &destination_git_dir.join(path));
        list_object_files(source_git_dir).iter().try_for_each(link)
    };
    let mut result = link_all();
    for _ in 1..MAX_LINK_ATTEMPTS {
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            result = link_all();
        }
    }
    result.with_context(|| {
        format!("cannot copy the objects of {} to {}", source_git_dir.display(), destination_git_dir.display())
    })
}

/// Returns the object files relative to `git_dir`. Packs are listed last, because `git gc` moves objects into them.
fn list_object_files(git_dir: &Path) -> Vec<PathBuf> {
    let list_files = |directory: &str| {
        let entries = WalkDir::new(git_dir.join(directory)).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(git_dir).ok()?.to_owned()))
    };
    let is_named_by_hash = |path: &PathBuf| {
        path.iter()
            .skip_while(|part| *part != "objects")
            .skip(1)
            .all(|part| part.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit))
    };
    let mut paths: Vec<PathBuf> =
        list_files("objects").chain(list_files("lfs/objects")).filter(is_named_by_hash).collect();
    let is_temporary = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let pack_files: Vec<PathBuf> = list_files("objects/pack").filter(|path| !is_temporary(path)).collect();
    for extension in PACK_EXTENSIONS {
        paths.extend(pack_files.iter().filter(|path| path.extension().is_some_and(|it| it == extension)).cloned());
    }
    paths
}

fn link_file(source: &Path, destination: &Path) -> std::io::Result<()> {
    let directory = destination.parent().unwrap_or(destination);
    let mut result = fs::hard_link(source, destination);
    if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        fs::create_dir_all(directory)?;
        result = fs::hard_link(source, destination);
    }
    if result.is_ok() || destination.exists() {
        return Ok(());
    }
    let copy = tempfile::Builder::new().prefix("tmp_obj_").tempfile_in(directory)?;
    fs::copy(source, copy.path())?;
    copy.as_file().sync_all()?;
    copy.persist(destination)?;
    Ok(())
}
