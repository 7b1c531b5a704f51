//! Creates private directories, and writes files atomically.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::common::error::{Context, Result};

/// Creates `directory` and its missing ancestors with mode 0700.
pub fn create_private_directory(directory: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
        .with_context(|| format!("cannot create {}", directory.display()))
}

/// Creates the parent directory of `path` with [`create_private_directory`].
pub fn create_parent_directory(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), create_private_directory)
}

/// Replaces the file at `path` with mode 0600, so that a reader sees either the old content or all of `content`.
///
/// The file is not synced to disk.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let write_file = || -> Result<()> {
        let mut temporary_file = tempfile::NamedTempFile::new_in(path.parent().context("the path has no parent")?)?;
        temporary_file.write_all(content)?;
        temporary_file.persist(path)?;
        Ok(())
    };
    write_file().with_context(|| format!("cannot write {}", path.display()))
}

/// Canonicalizes the longest prefix of `path` that exists, and appends the rest.
pub fn resolve_existing_prefix(path: &Path) -> PathBuf {
    let resolve_prefix = |prefix: &Path| {
        let mut resolved_path = prefix.canonicalize().ok()?;
        resolved_path.extend(path.strip_prefix(prefix).ok()?);
        Some(resolved_path)
    };
    path.ancestors().find_map(resolve_prefix).unwrap_or_else(|| path.to_owned())
}
