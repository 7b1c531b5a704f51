//! The record of a checkout's setup outputs. It is in the git directory, so it is moved and deleted with the worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::common::error::Result;
use crate::common::filesystem::write_atomically;
use crate::git::Git;
use crate::git::setup_outputs::attribution::SetupEvidence;
use crate::process::table::ProcessIdentity;

const RECORD_FILE: &str = "inspan-setup-outputs";
/// The files that the script names are hashed, so that they stay outputs when another run writes them again.
const HASH_PREFIX: &str = "sha256";
const MAX_HASHED_FILE_BYTES: u64 = 1 << 20;

/// The fingerprint of each output, by its path relative to the checkout.
pub(super) type SetupOutputs = BTreeMap<PathBuf, String>;

/// The outputs of the setups that have ended, and the setup that is running.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct SetupRecord {
    outputs: SetupOutputs,
    running_setup: Option<RunningSetup>,
}

/// What is needed to identify the outputs of a setup before it has ended.
#[derive(Serialize, Deserialize)]
pub(super) struct RunningSetup {
    pid: u32,
    start_identity: Option<String>,
    primary_root: PathBuf,
    /// The untracked files that were work when the setup started.
    existing_paths: BTreeSet<PathBuf>,
    mentioned_names: BTreeSet<String>,
    /// No other process has written to the checkout, so a new file needs no evidence.
    #[serde(skip)]
    is_only_writer: bool,
}

impl RunningSetup {
    /// Describes a setup that this process runs.
    pub fn new(primary_root: PathBuf, existing_paths: &BTreeSet<PathBuf>, mentioned_names: BTreeSet<String>) -> Self {
        let ProcessIdentity { pid, start_identity, .. } = ProcessIdentity::from_pid(std::process::id());
        let existing_paths = existing_paths.iter().filter(|path| is_recordable(path)).cloned().collect();
        Self { pid, start_identity, primary_root, existing_paths, mentioned_names, is_only_writer: false }
    }

    /// Returns `false` if the setup was killed. Its end is then unknown, so no file can be attributed to it.
    fn is_alive(&self) -> bool {
        self.start_identity.is_some() && ProcessIdentity::from_pid(self.pid).start_identity == self.start_identity
    }

    fn list_outputs(&self, checkout: &Git) -> SetupOutputs {
        let root = checkout.get_working_directory();
        let evidence = SetupEvidence { root, primary_root: &self.primary_root, mentioned_names: &self.mentioned_names };
        let identify_output = |path: PathBuf| {
            // The fingerprint is computed first, so that it cannot include an edit that follows the attribution.
            let fingerprint = compute_fingerprint(&root.join(&path), evidence.is_mentioned(&path))?;
            let metadata = root.join(&path).symlink_metadata().ok()?;
            (self.is_only_writer || evidence.is_output(&path, &metadata)).then_some((path, fingerprint))
        };
        let untracked_paths = checkout.list_untracked_paths().unwrap_or_default().into_iter();
        let new_paths = untracked_paths.filter(|path| is_recordable(path) && !self.existing_paths.contains(path));
        new_paths.filter_map(identify_output).collect()
    }
}

impl SetupRecord {
    /// Creates a record.
    pub fn new(outputs: SetupOutputs, running_setup: Option<RunningSetup>) -> Self {
        Self { outputs, running_setup }
    }

    /// Makes every file that has appeared during the running setup count as its output.
    pub fn attribute_every_new_file(&mut self) {
        if let Some(running_setup) = &mut self.running_setup {
            running_setup.is_only_writer = true;
        }
    }

    /// Returns `None` if `checkout` has no readable record, in which case every file counts as work.
    pub fn load_for_checkout(checkout: &Git) -> Option<Self> {
        let path = checkout.get_git_dir().join(RECORD_FILE);
        path.metadata().ok().filter(Metadata::is_file)?;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// Replaces the record of `checkout`. An empty record is deleted, so that git commands need not read it.
    pub fn store_for_checkout(&self, checkout: &Git) -> Result<()> {
        let path = checkout.get_git_dir().join(RECORD_FILE);
        if self.outputs.is_empty() && self.running_setup.is_none() {
            return Ok(fs::remove_file(path)?);
        }
        write_atomically(&path, &serde_json::to_vec(self)?)
    }

    /// Lists the recorded outputs that are unchanged, and the outputs that the running setup has created so far.
    pub fn list_current_outputs(mut self, checkout: &Git) -> SetupOutputs {
        self.outputs.retain(|path, fingerprint| {
            let path = checkout.get_working_directory().join(path);
            compute_fingerprint(&path, fingerprint.starts_with(HASH_PREFIX)).as_ref() == Some(fingerprint)
        });
        if let Some(running_setup) = self.running_setup.filter(RunningSetup::is_alive) {
            self.outputs.extend(running_setup.list_outputs(checkout));
        }
        self.outputs
    }
}

/// Returns whether `path` can be stored as JSON, and on one line of an exclude file.
fn is_recordable(path: &Path) -> bool {
    path.to_str().is_some_and(|path| !path.contains(['\n', '\r']))
}

/// Describes a symlink by its target, and a file by its content if `should_hash` is set or else by its mtime.
///
/// Returns `None` for anything else, such as a nested repository.
fn compute_fingerprint(path: &Path, should_hash: bool) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_symlink() {
        return Some(format!("link {}", hex::encode(path.read_link().ok()?.as_os_str().as_encoded_bytes())));
    }
    if !metadata.is_file() {
        return None;
    }
    let (mode, size) = (metadata.mode(), metadata.len());
    if should_hash && size <= MAX_HASHED_FILE_BYTES {
        return Some(format!("{HASH_PREFIX} {mode:o} {}", hex::encode(Sha256::digest(fs::read(path).ok()?))));
    }
    Some(format!("mtime {mode:o} {size} {}.{}", metadata.mtime(), metadata.mtime_nsec()))
}

#[cfg(test)]
mod stored_format_tests {
    use super::SetupRecord;
    use crate::db::format_assertions::assert_json_round_trip;

    #[test]
    fn setup_record_stored_json_round_trips() {
        assert_json_round_trip::<SetupRecord>(
            r#"{
                "outputs": {"node_modules": "link 2f61"},
                "running_setup": {
                    "pid": 7,
                    "start_identity": "boot 12",
                    "primary_root": "/shop",
                    "existing_paths": ["notes"],
                    "mentioned_names": ["ln"]
                }
            }"#,
        );
    }
}
