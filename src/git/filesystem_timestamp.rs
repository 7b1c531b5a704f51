//! Detects whether anything in a directory changed after a point in time, without reading a file or starting git.
//!
//! Every write, rename, deletion or change of mode updates the change time of a file or of its directory, and no
//! program can set that time back.

use std::ffi::{CStr, OsStr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, fstat, openat, statat};
use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Result};
use crate::process::system;

/// A time on one file system's own clock, which may be coarse or belong to another machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilesystemTimestamp {
    device: u64,
    #[serde(rename = "at")]
    change_time: (i64, i64),
    /// Invalidates the timestamp when the clock is set, and after a reboot, which can lose writes that were not on
    /// disk.
    boot_time: u64,
}

/// The paths in a directory tree, each terminated by NUL.
pub struct PathList(pub Vec<u8>);

impl PathList {
    /// Returns the paths, or `None` if the last one is truncated.
    fn split_paths(&self) -> Option<Vec<&CStr>> {
        let mut paths = Vec::new();
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            let path = CStr::from_bytes_until_nul(rest).ok()?;
            rest = &rest[path.count_bytes() + 1..];
            paths.push(path);
        }
        Some(paths)
    }
}

impl FilesystemTimestamp {
    /// Reads the clock of the file system that holds `directory`. A change within the same tick counts as later.
    pub fn read_current(directory: &Path) -> Result<Self> {
        let probe = tempfile::tempfile_in(directory)?.metadata()?;
        let boot_time = system::get_boot_time().context("cannot read the boot time")?;
        Ok(Self { device: directory.metadata()?.dev(), change_time: (probe.ctime(), probe.ctime_nsec()), boot_time })
    }

    /// Waits until that clock advances, so that every earlier change counts as earlier.
    pub fn wait_for_next_tick(directory: &Path) -> Result<Self> {
        let first = Self::read_current(directory)?;
        loop {
            std::thread::sleep(std::time::Duration::from_millis(5));
            match Self::read_current(directory)? {
                later if later != first => return Ok(later),
                _ => {}
            }
        }
    }

    /// Returns the paths in `directory` if none has changed since this timestamp, ignoring the relative paths that
    /// `is_exempt` accepts.
    ///
    /// It returns `None` on any error, and if `directory` contains a repository, whose state can be stored elsewhere.
    pub fn list_paths_if_unmodified(
        &self,
        directory: &Path,
        is_exempt: &(impl Fn(&Path) -> bool + Sync),
    ) -> Option<PathList> {
        self.walk_unmodified_directory(&self.open_unmodified_directory(directory)?, Path::new(""), is_exempt)
            .map(PathList)
    }

    /// Repeats the check for the `paths` that [`Self::list_paths_if_unmodified`] returned.
    ///
    /// It reads no directory, because an unmodified directory has the same entries.
    pub fn are_paths_unmodified(
        &self,
        directory: &Path,
        paths: &PathList,
        is_exempt: &(impl Fn(&Path) -> bool + Sync),
    ) -> bool {
        const MIN_PATHS_PER_TASK: usize = 512;
        let Some((root, paths)) = self.open_unmodified_directory(directory).zip(paths.split_paths()) else {
            return false;
        };
        paths.par_iter().with_min_len(MIN_PATHS_PER_TASK).all(|&path| {
            statat(&root, path, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|stat| self.is_after_last_change(&stat))
                || is_exempt(Path::new(OsStr::from_bytes(path.to_bytes())))
        })
    }

    /// Returns whether `path` exists, and it has not changed since this timestamp.
    pub fn is_path_unmodified(&self, path: &Path) -> bool {
        statat(CWD, path, AtFlags::empty()).is_ok_and(|stat| self.is_after_last_change(&stat))
    }

    fn open_unmodified_directory(&self, directory: &Path) -> Option<OwnedFd> {
        let root = open_directory(CWD, directory).filter(|_| system::get_boot_time() == Some(self.boot_time))?;
        self.is_after_last_change(&fstat(&root).ok()?).then_some(root)
    }

    #[allow(clippy::unnecessary_cast)] // these types differ between systems
    fn is_after_last_change(&self, stat: &Stat) -> bool {
        // Only directories: on overlayfs a file reports the device of its layer.
        (stat.st_ctime as i64, stat.st_ctime_nsec as i64) < self.change_time
            && (!is_directory(stat) || stat.st_dev as u64 == self.device)
    }

    fn walk_unmodified_directory(
        &self,
        root: &OwnedFd,
        relative_path: &Path,
        is_exempt: &(impl Fn(&Path) -> bool + Sync),
    ) -> Option<Vec<u8>> {
        let mut entries = Dir::new(open_directory(root, &relative_path.join("."))?).ok()?;
        let mut encoded_paths = Vec::new();
        let mut subdirectories = Vec::new();
        while let Some(entry) = entries.read() {
            let entry = entry.ok()?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." {
                continue;
            }
            let path = relative_path.join(name);
            let stat = statat(entries.fd().ok()?, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
            let is_unmodified = self.is_after_last_change(&stat) && name != ".git";
            if (!is_unmodified || is_directory(&stat)) && is_exempt(&path) {
                continue;
            }
            if !is_unmodified {
                return None;
            }
            encoded_paths.extend(path.as_os_str().as_bytes().iter().chain(&[0]));
            if is_directory(&stat) {
                subdirectories.push(path);
            }
        }
        drop(entries);
        let nested_paths: Vec<Vec<u8>> = subdirectories
            .par_iter()
            .map(|directory| self.walk_unmodified_directory(root, directory, is_exempt))
            .collect::<Option<_>>()?;
        encoded_paths.extend(nested_paths.concat());
        Some(encoded_paths)
    }
}

fn open_directory(root: impl AsFd, path: &Path) -> Option<OwnedFd> {
    openat(root, path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()
}

fn is_directory(stat: &Stat) -> bool {
    FileType::from_raw_mode(stat.st_mode) == FileType::Directory
}
