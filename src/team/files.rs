//! Reads and writes the team's files.
//!
//! A repository or a sandboxed agent can replace any of them with a link. No file is therefore written through a link,
//! or read through one whose target is outside the checkout. In every function, `path` is relative to `root`, the top
//! directory of a checkout.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags, mkdirat, openat, renameat};
use rustix::io::Errno;

use crate::common::error::{Context, Diagnostic, Error, OPERATION_FAILED, Result, define_error_codes};
use crate::common::id::Nonce;
use crate::common::text::read_text;
use crate::config::file::MAX_CONFIG_FILE_BYTES;
use crate::project::Project;

define_error_codes! {
    /// The project has no team, because `team init` has not been run.
    TEAM_NOT_INITIALIZED: Failed,
    /// A team file is a symbolic link to a path outside the checkout, or inside `.git`.
    TEAM_FILE_OUTSIDE_CHECKOUT: Refused,
    /// A team file is not a regular file, or its path contains a link.
    TEAM_FILE_NOT_REGULAR: Refused,
}

/// The directory of the team's files, relative to the primary checkout.
pub const TEAM_DIRECTORY: &str = ".inspan/team";
const REPLACE_FILE_HINT: &str = "replace it with a regular file";

/// Fails unless `project` has a team directory.
pub fn require_team_directory(project: &Project) -> Result<()> {
    if project.root.join(TEAM_DIRECTORY).is_dir() { Ok(()) } else { Err(build_not_initialized_error(project)) }
}

/// Builds the error for a project that has no team.
pub(super) fn build_not_initialized_error(project: &Project) -> Error {
    Diagnostic::new(TEAM_NOT_INITIALIZED, format!("project `{}` has no team", project.name))
        .with_hint("create one with `inspan team init`")
        .into()
}

/// Reads the file at `path`, or returns `None` if it does not exist.
pub(super) fn read_team_file(root: &Path, path: &str) -> Result<Option<String>> {
    let canonical_path = match root.join(path).canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.with_context(|| format!("cannot read {path}"))?,
    };
    match canonical_path.strip_prefix(root.canonicalize()?) {
        Ok(relative_path) if !relative_path.iter().any(|component| component.eq_ignore_ascii_case(".git")) => {
            let file = open_regular_file(root, relative_path, OFlags::RDONLY)?;
            read_text(file, path, MAX_CONFIG_FILE_BYTES).map(Some)
        }
        _ => {
            let message = format!("{path} is a symbolic link to a path outside the working tree");
            Err(Diagnostic::new(TEAM_FILE_OUTSIDE_CHECKOUT, message).with_hint(REPLACE_FILE_HINT).into())
        }
    }
}

/// Replaces the file at `path` with `text` atomically.
pub(super) fn write_team_file(root: &Path, path: &str, text: &str) -> Result<()> {
    let path = Path::new(path);
    let temporary_name = format!(".{}", Nonce::generate_random());
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    let mut file = open_regular_file(root, &path.with_file_name(&temporary_name), flags)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    let directory = open_parent_directory(root, path)?;
    renameat(&directory, &temporary_name, &directory, path.file_name().unwrap_or_default())
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Appends `text` to the file at `path`, starting on a new line. A missing file is created.
pub(super) fn append_to_team_file(root: &Path, path: &str, text: &str) -> Result<()> {
    let mut file = open_regular_file(root, path.as_ref(), OFlags::RDWR | OFlags::CREATE | OFlags::APPEND)?;
    let metadata = file.metadata()?;
    if metadata.nlink() > 1 {
        return Err(build_not_regular_file_error(path.as_ref()));
    }
    // For an empty file, the read leaves this value unchanged.
    let mut last_byte = *b"\n";
    file.read_at(&mut last_byte, metadata.len().saturating_sub(1))?;
    let separator = if last_byte == *b"\n" { "" } else { "\n" };
    file.write_all(format!("{separator}{text}").as_bytes())
        .and_then(|()| file.sync_all())
        .with_context(|| format!("cannot write {path}"))
}

fn open_regular_file(root: &Path, path: &Path, flags: OFlags) -> Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let directory = open_parent_directory(root, path)?;
    let descriptor = openat(directory, path.file_name().unwrap_or_default(), flags, 0o666.into())
        .map_err(|errno| build_open_error(path, errno))?;
    let file = File::from(descriptor);
    if file.metadata()?.is_file() { Ok(file) } else { Err(build_not_regular_file_error(path)) }
}

/// Opens the parent directory of `path` without following links, and creates each directory that is missing.
fn open_parent_directory(root: &Path, path: &Path) -> Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut directory = File::open(root)?;
    for component in path.parent().unwrap_or(Path::new("")) {
        let open_component = || openat(&directory, component, flags, Mode::empty());
        let result = match open_component() {
            Err(Errno::NOENT) => mkdirat(&directory, component, 0o777.into()).and_then(|()| open_component()),
            result => result,
        };
        directory = result.map_err(|errno| build_open_error(path, errno))?.into();
    }
    Ok(directory)
}

fn build_open_error(path: &Path, errno: Errno) -> Error {
    match errno {
        Errno::LOOP | Errno::NOTDIR => build_not_regular_file_error(path),
        _ => Diagnostic::new(OPERATION_FAILED, format!("cannot open {}: {errno}", path.display())).into(),
    }
}

fn build_not_regular_file_error(path: &Path) -> Error {
    let message = format!("{} is not a regular file, or its path contains a link", path.display());
    Diagnostic::new(TEAM_FILE_NOT_REGULAR, message).with_hint(REPLACE_FILE_HINT).into()
}
