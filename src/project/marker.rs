//! Recognizes a project's git directory at any path.
//!
//! The marker is an empty file that a move and a copy keep, and a clone does not. The identity tells a move within one
//! file system from a copy.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Result};
use crate::common::id::ProjectId;

/// The properties of a directory that a rename keeps and a copy does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct DirectoryIdentity {
    /// It can change when the file system is mounted again.
    pub device: u64,
    inode: u64,
    /// Nanoseconds since the Unix epoch, or `None` if the file system records no birth time.
    pub birth_time: Option<u64>,
}

impl DirectoryIdentity {
    /// Reads the identity of `directory`, or returns `None` if it does not exist.
    pub fn read_from_directory(directory: &Path) -> Option<Self> {
        let metadata = directory.metadata().ok()?;
        let birth_time = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let birth_time = birth_time.and_then(|duration| duration.as_nanos().try_into().ok());
        Some(Self { device: metadata.dev(), inode: metadata.ino(), birth_time })
    }

    /// Returns whether `directory` is certainly the same directory. An inode number alone is reused after a deletion.
    pub fn matches_directory(&self, directory: &Path) -> bool {
        self.birth_time.is_some()
            && Self::read_from_directory(directory)
                .is_some_and(|other| (other.inode, other.birth_time) == (self.inode, self.birth_time))
    }
}

/// Returns whether the git directory `common_dir` has the marker of `project`.
pub(super) fn has_marker(common_dir: &Path, project: &ProjectId) -> bool {
    get_marker_path(common_dir, project).exists()
}

/// Creates the marker of `project` in `common_dir`, and returns the identity of that directory.
pub(super) fn create_marker(common_dir: &Path, project: &ProjectId) -> Result<DirectoryIdentity> {
    let identity = DirectoryIdentity::read_from_directory(common_dir)
        .with_context(|| format!("cannot open {}", common_dir.display()))?;
    let path = get_marker_path(common_dir, project);
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| fs::File::create(&path)?.sync_all())
        .with_context(|| format!("cannot create {}", path.display()))?;
    Ok(identity)
}

/// Deletes the marker of `project` from `common_dir`, if it is there and can be deleted.
pub(super) fn delete_marker(common_dir: &Path, project: &ProjectId) {
    let _ = fs::remove_file(get_marker_path(common_dir, project));
}

/// Each project has its own file, because users with separate state directories can share a repository.
fn get_marker_path(common_dir: &Path, project: &ProjectId) -> PathBuf {
    common_dir.join("inspan/projects").join(project.as_str())
}
