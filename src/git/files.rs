//! Lists the files of a checkout, including ignored ones.

use std::path::PathBuf;

use crate::common::error::Result;
use crate::git::{Git, decode_path, join_nul_paths, parse_nul_paths, split_nul_fields};

impl Git {
    /// Returns the tracked and the untracked, unignored files that exist, also in submodules, sorted.
    pub fn list_unignored_files(&self) -> Result<Vec<PathBuf>> {
        let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let mut paths = self.collect_paths_recursively(|checkout| {
            Ok(parse_nul_paths(&checkout.build_command(arguments).capture_bytes()?))
        })?;
        paths.retain(|path| self.get_working_directory().join(path).symlink_metadata().is_ok());
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Returns the untracked files that match `.gitignore`-style `patterns`. git follows no symbolic links.
    pub fn list_untracked_matching(&self, patterns: &[String]) -> Result<Vec<PathBuf>> {
        let patterns = patterns.iter().map(|pattern| format!("--exclude={pattern}"));
        Ok(parse_nul_paths(
            &self.build_command(["ls-files", "-z", "--others", "--ignored"]).with_args(patterns).capture_bytes()?,
        ))
    }

    /// Returns those of `paths` that git ignores.
    pub fn filter_ignored_paths(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let output =
            self.build_command(["check-ignore", "-z", "--stdin"]).with_stdin(join_nul_paths(paths)).capture_output()?;
        if output.status.code() == Some(1) {
            Ok(Vec::new())
        } else {
            Ok(parse_nul_paths(&output.require_success()?.stdout))
        }
    }

    /// Returns the ignored files and directories. An ignored directory is one entry.
    pub fn list_ignored_entries(&self) -> Result<Vec<PathBuf>> {
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--ignored=matching",
            "-unormal",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        Ok(split_nul_fields(&self.build_command(args).capture_bytes()?)
            .filter_map(|entry| entry.strip_prefix(b"!! "))
            .map(decode_path)
            .collect())
    }
}
