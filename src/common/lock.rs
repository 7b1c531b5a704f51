//! Advisory file locks between processes. The kernel releases a lock when its holder exits, so no lock becomes stale.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use fs2::FileExt;
use rustix::fs::OFlags;

use crate::common::error::{Context, Result};
use crate::common::filesystem::create_parent_directory;
use crate::common::time::{Deadline, PollBackoff};

/// An exclusive `flock`, which is released on drop.
///
/// Its holder may delete the lock file: a process that then obtains the lock of the deleted file opens `path` again.
#[must_use]
pub struct FileLock {
    _file: File,
}

impl FileLock {
    /// Acquires the lock at `path`, and blocks while another process holds it. The file is created if necessary.
    pub fn acquire_exclusive(path: &Path) -> Result<Self> {
        loop {
            let file = open_lock_file(path)?;
            file.lock_exclusive().with_context(|| format!("cannot lock {}", path.display()))?;
            if is_file_at_path(&file, path)? {
                return Ok(Self { _file: file });
            }
        }
    }

    /// Like [`Self::acquire_exclusive`], but fails if `path` is a symbolic link. Use it where agents can write.
    pub fn acquire_without_following_symlink(path: &Path) -> Result<Self> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let format_error = || format!("cannot lock {}", path.display());
        let file = File::from(rustix::fs::open(path, flags, 0o600.into()).with_context(format_error)?);
        file.lock_exclusive().with_context(format_error)?;
        Ok(Self { _file: file })
    }

    /// Returns whether the lock file at `path` exists and no process holds it. It needs no write access.
    pub fn is_released(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| FileExt::try_lock_shared(&file).is_ok())
    }

    /// Acquires the lock at `path`, or returns `None` if another process holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        loop {
            let file = open_lock_file(path)?;
            match file.try_lock_exclusive() {
                Ok(()) if is_file_at_path(&file, path)? => return Ok(Some(Self { _file: file })),
                Ok(()) => {}
                Err(error) if error.kind() == fs2::lock_contended_error().kind() => return Ok(None),
                Err(error) => return Err(error).with_context(|| format!("cannot lock {}", path.display())),
            }
        }
    }

    /// Deletes the lock file at `path`, unless a process holds the lock.
    pub fn delete_if_released(path: &Path) -> Result<()> {
        let Some(_lock) = Self::try_acquire(path)? else { return Ok(()) };
        std::fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))
    }

    /// Acquires the lock at `path`, or returns `None` if another process still holds it at `deadline`.
    pub fn acquire_with_deadline(path: &Path, deadline: Deadline) -> Result<Option<Self>> {
        let backoff = PollBackoff::with_max_interval(Duration::from_millis(25));
        loop {
            match Self::try_acquire(path)? {
                None if !deadline.has_expired() => backoff.sleep_until_next_poll(),
                lock => return Ok(lock),
            }
        }
    }
}

fn open_lock_file(path: &Path) -> Result<File> {
    create_parent_directory(path)?;
    File::options().create(true).append(true).open(path).with_context(|| format!("cannot open {}", path.display()))
}

fn is_file_at_path(file: &File, path: &Path) -> Result<bool> {
    let inode = file.metadata()?.ino();
    Ok(path.metadata().is_ok_and(|metadata| metadata.ino() == inode))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn acquire_exclusive_during_deletions_has_one_holder() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("lock");
        let is_held = AtomicBool::new(false);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..500 {
                        let lock = FileLock::acquire_exclusive(&path).unwrap();
                        assert!(!is_held.swap(true, Ordering::SeqCst), "two threads hold the lock");
                        std::thread::yield_now();
                        is_held.store(false, Ordering::SeqCst);
                        drop(lock);
                        FileLock::delete_if_released(&path).unwrap();
                    }
                });
            }
        });
    }
}
