//! Measures, moves and deletes directory trees.

use std::fs;
use std::fs::{Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::common::error::{Context, Result};
use crate::common::filesystem;

/// The unit of `st_blocks`.
const BYTES_PER_BLOCK: u64 = 512;

/// The result of walking a directory tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskUsage {
    pub bytes: u64,
    /// The tree contains a git repository, or an unreadable directory that might contain one.
    pub has_repository: bool,
}

/// Measures the tree at `path`, without following symlinks.
pub fn measure_disk_usage(path: &Path) -> DiskUsage {
    measure_disk_usage_excluding(path, &[])
}

/// Measures the tree at `path`, in which `git_files` are the `.git` files that do not count as repositories.
pub fn measure_disk_usage_excluding(path: &Path, git_files: &[PathBuf]) -> DiskUsage {
    let mut usage = DiskUsage::default();
    for entry in WalkDir::new(path).follow_root_links(false) {
        match entry {
            Ok(entry) => {
                usage.bytes += entry.path().symlink_metadata().map_or(0, |metadata| get_allocated_bytes(&metadata));
                let is_bare_repository = entry.file_name() == "HEAD" && entry.path().with_file_name("objects").is_dir();
                let is_checkout = entry.file_name() == ".git" && !git_files.iter().any(|file| file == entry.path());
                usage.has_repository |= is_checkout || is_bare_repository;
            }
            Err(error) => usage.has_repository |= error.depth() > 0,
        }
    }
    usage
}

/// Returns the disk space that a file occupies, which can differ from its length.
pub fn get_allocated_bytes(metadata: &Metadata) -> u64 {
    metadata.blocks() * BYTES_PER_BLOCK
}

/// Deletes the file or tree at `path`, if there is one, without following symlinks.
pub fn delete_recursively(path: &Path) -> Result<()> {
    let result = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_directories_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    result.with_context(|| format!("cannot delete {}", path.display()))
}

/// Renames `source`, if it exists, to `destination`, whose parent directory is created if necessary.
pub fn move_if_exists(source: &Path, destination: &Path) -> Result<()> {
    if source.symlink_metadata().is_err() {
        return Ok(());
    }
    filesystem::create_parent_directory(destination)?;
    fs::rename(source, destination)
        .with_context(|| format!("cannot move {} to {}", source.display(), destination.display()))
}

/// Deletes `path` if it is an empty directory. Returns whether nothing exists at `path` afterwards.
pub fn try_clear_path(path: &Path) -> bool {
    path.symlink_metadata().is_err() || fs::remove_dir(path).is_ok()
}

/// Makes the directories under `root` writable. Tools create read-only ones, such as Go's module cache.
fn make_directories_writable(root: &Path) {
    for directory in WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        // If this fails, the deletion that follows reports the error.
        let _ = fs::set_permissions(directory.path(), Permissions::from_mode(0o700));
    }
}
