//! Compares the files in a directory with a commit, to find those that a checkout would write again.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::common::error::{Context, Result};
use crate::git::refs::CommitId;
use crate::git::temporary_objects::ScratchIndex;
use crate::git::{Git, decode_path, join_nul_paths, split_nul_fields};

/// The paths of a commit's files. Each maps to whether a checkout would write the file at that path again.
pub type TrackedFiles = BTreeMap<PathBuf, bool>;

/// One file of a commit.
struct TreeEntry {
    path: PathBuf,
    is_symlink: bool,
    object_id: String,
}

impl Git {
    /// Returns this repository with `directory`, which is not a registered worktree, as its work tree.
    pub fn with_work_tree(&self, directory: &Path) -> Self {
        Self { work_tree: Some(directory.into()), ..self.to_repository() }
    }

    /// Returns whether the checkout has a file, ignored or not, at a path that `commit` lacks.
    pub fn has_files_outside_commit(&self, commit: &CommitId) -> Result<bool> {
        let index = ScratchIndex::from_commit(self, commit)?;
        let args = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];
        Ok(!index.build_command(args).capture_bytes()?.is_empty())
    }

    /// Compares the content of each file in the work tree with `commit`. It trusts no cached status.
    ///
    /// A file that the index in `git_dir` hides from git is not written again, and neither is one that only a filter
    /// other than that of LFS makes equal, because a filter can discard content.
    pub fn compare_files_with_commit(&self, commit: &CommitId, git_dir: &Path) -> Result<TrackedFiles> {
        let entries = self.list_tree_entries(commit)?;
        let hidden_paths = self.list_hidden_paths(&git_dir.join("index"))?;
        let mut tracked_files: TrackedFiles = entries.iter().map(|entry| (entry.path.clone(), false)).collect();
        let mut regular_files = Vec::new();
        for entry in entries.iter().filter(|entry| !hidden_paths.contains(&entry.path)) {
            let path = self.get_working_directory().join(&entry.path);
            if let Ok(target) = path.read_link() {
                let is_equal = entry.is_symlink
                    && self.build_command(["cat-file", "blob", &entry.object_id]).capture_bytes()?
                        == target.as_os_str().as_encoded_bytes();
                tracked_files.insert(entry.path.clone(), is_equal);
            } else if path.is_file() && is_single_line(&entry.path) {
                regular_files.push(entry);
            }
        }
        let (equal_files, other_files) = self.partition_by_hash(regular_files, &["--no-filters"])?;
        let (converted_files, _) = self.partition_by_hash(self.exclude_filtered_files(other_files)?, &[])?;
        tracked_files.extend(equal_files.into_iter().chain(converted_files).map(|entry| (entry.path.clone(), true)));
        Ok(tracked_files)
    }

    fn list_tree_entries(&self, commit: &CommitId) -> Result<Vec<TreeEntry>> {
        let listing = self.build_command(["ls-tree", "-r", "-z", "--full-tree", commit.as_str()]).capture_bytes()?;
        let mut entries = Vec::new();
        for record in split_nul_fields(&listing) {
            let tab_index = record.iter().position(|&byte| byte == b'\t').context("git ls-tree printed no path")?;
            if let [mode, "blob", object_id] = str::from_utf8(&record[..tab_index])?.split(' ').collect::<Vec<_>>()[..]
            {
                let path = decode_path(&record[tab_index + 1..]);
                entries.push(TreeEntry { path, is_symlink: mode == "120000", object_id: object_id.into() });
            }
        }
        Ok(entries)
    }

    /// Lists the paths that are marked `assume-unchanged` or `skip-worktree` in the index file `index`.
    fn list_hidden_paths(&self, index: &Path) -> Result<HashSet<PathBuf>> {
        let command = self.build_command(["ls-files", "-z", "-v"]).with_env_variable("GIT_INDEX_FILE", index);
        let listing = command.capture_bytes()?;
        let hidden_records = split_nul_fields(&listing).filter(|record| record[0] != b'H');
        Ok(hidden_records.filter_map(|record| record.get(2..)).map(decode_path).collect())
    }

    /// Splits `entries` into the files whose hash is their object id, and the others.
    fn partition_by_hash<'a>(
        &self,
        entries: Vec<&'a TreeEntry>,
        options: &[&str],
    ) -> Result<(Vec<&'a TreeEntry>, Vec<&'a TreeEntry>)> {
        if entries.is_empty() {
            return Ok((Vec::new(), Vec::new()));
        }
        // The prefix keeps git from unquoting a path that starts with a quote.
        let format_line = |entry: &&TreeEntry| [b"./", entry.path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        let input: Vec<u8> = entries.iter().flat_map(format_line).collect();
        let command = self.build_command(["hash-object", "--stdin-paths"]).with_args(options).with_stdin(input);
        let output = command.capture_text()?;
        let mut hashes = output.lines();
        Ok(entries.into_iter().partition(|entry| hashes.next() == Some(&entry.object_id)))
    }

    fn exclude_filtered_files<'a>(&self, mut entries: Vec<&'a TreeEntry>) -> Result<Vec<&'a TreeEntry>> {
        if entries.is_empty() {
            return Ok(entries);
        }
        let paths = join_nul_paths(entries.iter().map(|entry| &entry.path));
        let output = self.build_command(["check-attr", "-z", "--stdin", "filter"]).with_stdin(paths).capture_bytes()?;
        let mut filters = output.split(|&byte| byte == 0).skip(2).step_by(3);
        entries.retain(|_| matches!(filters.next(), Some(b"unspecified" | b"unset" | b"lfs")));
        Ok(entries)
    }
}

fn is_single_line(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().iter().any(|byte| b"\r\n".contains(byte))
}
