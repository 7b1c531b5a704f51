//! Caches a summary of `git status`, and runs git again only if one of its inputs has changed.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::filesystem::write_atomically;
use crate::git::Git;
use crate::git::filesystem_timestamp::{FilesystemTimestamp, PathList};
use crate::git::refs::{Branch, CommitId};
use crate::git::status::StatusScan;
use crate::git::worktree::Worktree;
use crate::process::run_concurrently;

/// The cache's file name in the checkout's git directory, so that it is moved and deleted with the worktree.
const CACHE_FILE: &str = "inspan-status";
const MAX_CACHE_FILE_BYTES: usize = 64 << 20;
/// The number of ignored paths that are cached. A change to any other only causes another `git status`.
const MAX_IGNORED_PATH_COUNT: usize = 2000;

/// The files in a submodule's git directory that `git status` reads, besides the ref of its branch.
const SUBMODULE_INPUT_FILES: [&str; 9] = [
    "HEAD",
    "config",
    "config.worktree",
    "index",
    "info/attributes",
    "info/exclude",
    "info/sparse-checkout",
    "packed-refs",
    "reftable/tables.list",
];
/// Prefixes of the settings that make `git status` read further files.
const EXTERNAL_INPUT_SETTING_PREFIXES: [&str; 4] = ["include", "core.excludesfile", "core.attributesfile", "attr.tree"];

/// The counts of a checkout's changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusSummary {
    pub head: Option<CommitId>,
    pub branch: Option<Branch>,
    #[serde(rename = "changes")]
    pub change_count: usize,
    #[serde(rename = "staged")]
    pub has_staged_changes: bool,
    /// Counted only at [`StatusDepth::HiddenEdits`].
    #[serde(rename = "hidden_edits")]
    pub hidden_edit_count: usize,
}

/// Which changes a summary counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StatusDepth {
    Status,
    HiddenEdits,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    #[serde(rename = "survey")]
    summary: StatusSummary,
    depth: StatusDepth,
    /// Read before git started.
    #[serde(rename = "mark")]
    timestamp: FilesystemTimestamp,
    #[serde(rename = "inputs")]
    cache_key: String,
    #[serde(rename = "ignored")]
    ignored_paths: HashSet<PathBuf>,
    /// The files outside the checkout's own that determine the status of its submodules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    submodule_inputs: Vec<PathBuf>,
}

/// A summary that may come from the cache, and is then valid only if `HEAD` has not moved.
pub struct UnvalidatedStatus {
    git: Git,
    depth: StatusDepth,
    summary: StatusSummary,
    is_cached: bool,
}

impl UnvalidatedStatus {
    /// Returns the summary, recomputed if `HEAD` differs in `worktrees`, which must be a current listing.
    pub fn validate_head(self, worktrees: &[Worktree]) -> Result<StatusSummary> {
        let worktree =
            worktrees.iter().find(|worktree| worktree.path.as_os_str() == self.git.get_working_directory().as_os_str());
        let is_head_unchanged = worktree
            .is_some_and(|worktree| (&worktree.head, &worktree.branch) == (&self.summary.head, &self.summary.branch));
        if self.is_cached && !is_head_unchanged {
            self.git.compute_status_summary(self.depth)
        } else {
            Ok(self.summary)
        }
    }
}

impl Git {
    /// Loads the summary from the cache or from git. It needs no worktree listing, so the two can run concurrently.
    pub fn load_unvalidated_status(&self, depth: StatusDepth) -> Result<UnvalidatedStatus> {
        let cached = self.read_status_cache(depth);
        Ok(UnvalidatedStatus {
            git: self.clone(),
            depth,
            is_cached: cached.is_some(),
            summary: cached.map_or_else(|| self.compute_status_summary(depth), Ok)?,
        })
    }

    /// Runs `git status`, and caches the summary.
    pub fn compute_status_summary(&self, depth: StatusDepth) -> Result<StatusSummary> {
        let cache_key = self.compute_status_cache_key();
        let timestamp = self.read_filesystem_timestamp();
        let (result, hidden_edits) = match depth {
            StatusDepth::HiddenEdits => run_concurrently(|| self.scan_status(true), || self.list_hidden_edits()),
            StatusDepth::Status => (self.scan_status(true), Ok(Vec::new())),
        };
        let StatusScan { status, ignored_paths: mut ignored, submodules } = result?;
        let summary = StatusSummary {
            change_count: status.changes.len(),
            has_staged_changes: status.changes.iter().any(|change| change.is_staged()),
            hidden_edit_count: hidden_edits?.len(),
            head: status.head,
            branch: status.branch,
        };
        if let Some((timestamp, cache_key)) = timestamp.zip(cache_key)
            && let Some(submodule_inputs) = self.list_submodule_inputs(&submodules)
        {
            // These two files affect the status even if they are ignored themselves.
            ignored.retain(|path| !path.ends_with(".gitignore") && !path.ends_with(".gitattributes"));
            ignored.sort_by_key(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
            let mut ignored: HashSet<PathBuf> =
                ignored.into_iter().filter(|path| path.to_str().is_some()).take(MAX_IGNORED_PATH_COUNT).collect();
            // The `.git` of a submodule is one of the `submodule_inputs`. Any other makes the entry invalid.
            ignored.extend(submodules.iter().filter_map(|(checkout, _)| {
                Some(checkout.get_working_directory().strip_prefix(self.get_working_directory()).ok()?.join(".git"))
            }));
            let _ = self.write_status_cache(
                &CacheEntry {
                    summary: summary.clone(),
                    depth,
                    timestamp,
                    cache_key,
                    ignored_paths: ignored,
                    submodule_inputs,
                },
                &PathList(Vec::new()),
            ); // a failed write only costs another `git status`
        }
        Ok(summary)
    }

    fn read_status_cache(&self, depth: StatusDepth) -> Option<StatusSummary> {
        let file = self.git_dir.join(CACHE_FILE);
        file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_CACHE_FILE_BYTES as u64)?;
        let mut bytes = std::fs::read(file).ok()?;
        let paths = PathList(bytes.split_off(bytes.iter().position(|&byte| byte == b'\n')? + 1));
        let entry: CacheEntry = serde_json::from_slice(&bytes).ok()?;
        let is_exempt = |path: &Path| path.as_os_str() == ".git" || entry.ignored_paths.contains(path);
        if entry.depth < depth
            || entry.cache_key != self.compute_status_cache_key()?
            || !entry.submodule_inputs.iter().all(|path| entry.timestamp.is_path_unmodified(path))
        {
            return None;
        } else if paths.0.is_empty() {
            let _ = self.write_status_cache(
                &entry,
                &entry.timestamp.list_paths_if_unmodified(self.get_working_directory(), &is_exempt)?,
            );
        } else if !entry.timestamp.are_paths_unmodified(self.get_working_directory(), &paths, &is_exempt) {
            return None;
        }
        Some(entry.summary)
    }

    /// Writes `entry` as one line of JSON, followed by the paths of the checkout once it was found unmodified.
    fn write_status_cache(&self, entry: &CacheEntry, paths: &PathList) -> Result<()> {
        write_atomically(&self.git_dir.join(CACHE_FILE), &[&serde_json::to_vec(entry)?[..], b"\n", &paths.0].concat())
    }

    /// Reads the clock of the checkout's file system, in a directory outside the checkout.
    fn read_filesystem_timestamp(&self) -> Option<FilesystemTimestamp> {
        let device = self.get_working_directory().metadata().ok()?.dev();
        let is_on_same_device = |directory: &&Path| directory.metadata().is_ok_and(|metadata| metadata.dev() == device);
        FilesystemTimestamp::read_current(
            [&self.git_dir, self.get_working_directory().parent()?].into_iter().find(is_on_same_device)?,
        )
        .ok()
    }

    /// Returns the files that determine the status of `submodules`, besides their work trees and the user's settings.
    ///
    /// It returns `None` if a submodule has other such files than this checkout, whose cache key covers its own.
    fn list_submodule_inputs(&self, submodules: &[(Self, Option<Branch>)]) -> Option<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for (checkout, branch) in submodules {
            let is_external_input = |key: &String| {
                let differs = checkout.get_setting(key) != self.get_setting(key);
                key.starts_with("includeif.") && !key.starts_with("includeif.gitdir")
                    || differs && EXTERNAL_INPUT_SETTING_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
            };
            if checkout.git_dir != checkout.common_dir
                || !checkout.format_setup_output_patterns().is_empty()
                || checkout.guard.effective_settings.keys().any(is_external_input)
            {
                return None;
            }
            paths.push(checkout.get_working_directory().join(".git"));
            let branch_ref = branch.as_ref().map(Branch::to_ref_name);
            let names = SUBMODULE_INPUT_FILES.into_iter().chain(branch_ref.as_deref());
            paths.extend(names.filter_map(|name| {
                // The creation of a file changes its closest existing ancestor.
                checkout.git_dir.join(name).ancestors().find(|path| path.exists()).map(Path::to_owned)
            }));
        }
        paths.sort();
        paths.dedup();
        Some(paths)
    }

    /// Fingerprints every input of `git status` other than `HEAD` and the checkout's files.
    fn compute_status_cache_key(&self) -> Option<String> {
        let path = self.git_dir.join("index");
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let mut checksum = [0; 20];
        File::open(path).ok()?.read_exact_at(&mut checksum, metadata.len().checked_sub(20)?).ok()?;
        let index = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec(), hex::encode(checksum));
        Some(format!(
            "{} {index:?} {}",
            self.get_working_directory().metadata().ok()?.ino(),
            self.compute_config_digest()?
        ))
    }
}

#[cfg(test)]
mod stored_format_tests {
    use super::{CacheEntry, StatusDepth};
    use crate::db::format_assertions::assert_json_round_trip;

    #[test]
    fn status_cache_stored_json_round_trips() {
        assert_json_round_trip::<CacheEntry>(
            r#"{
                "survey": {
                    "head": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
                    "branch": "menu",
                    "changes": 2,
                    "staged": true,
                    "hidden_edits": 3
                },
                "depth": "HiddenEdits",
                "mark": {"device": 2049, "at": [1798914989, 234000000], "boot_time": 1798900000},
                "inputs": "9f86d081",
                "ignored": ["target"]
            }"#,
        );
    }

    #[test]
    fn status_depth_every_variant_round_trips() {
        assert_json_round_trip::<Vec<StatusDepth>>(r#"["Status", "HiddenEdits"]"#);
    }
}
