//! Preserves edits that `git status` does not report across a merge.
//!
//! A failed merge resets the checkout, and git restores only the edits that it knows of.

use std::path::PathBuf;

use crate::common::error::{Context, Result};
use crate::common::filesystem::create_parent_directory;
use crate::common::id::Nonce;
use crate::git::Git;

/// Copies of files in a checkout.
pub struct FileBackup {
    /// The path of each file, and the path of its copy.
    files: Vec<(PathBuf, PathBuf)>,
    directory: PathBuf,
}

impl Git {
    /// Copies the regular files among `paths` into the git directory, where the copies survive a crash.
    pub fn create_file_backup(&self, paths: Vec<PathBuf>) -> Result<FileBackup> {
        let directory = self.get_git_dir().join(format!("inspan-hidden-edits-{}", Nonce::generate_random()));
        let mut files = Vec::new();
        for path in paths {
            let file = self.get_working_directory().join(&path);
            if !file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
                continue;
            }
            let copy = directory.join(path);
            create_parent_directory(&copy)?;
            std::fs::copy(&file, &copy).with_context(|| format!("cannot back up {}", file.display()))?;
            files.push((file, copy));
        }
        Ok(FileBackup { files, directory })
    }
}

impl FileBackup {
    /// Deletes the copies.
    pub fn discard_copies(self) {
        let _ = std::fs::remove_dir_all(&self.directory); // it does not exist if no file was copied
    }

    /// Overwrites each file with its copy, then deletes the copies.
    pub fn restore_files(self) -> Result<()> {
        for (file, copy) in &self.files {
            std::fs::copy(copy, file).with_context(|| format!("cannot restore {}", copy.display()))?;
        }
        self.discard_copies();
        Ok(())
    }
}
