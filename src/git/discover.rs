//! Finds the repository that a directory belongs to, from the files of `gitrepository-layout(5)`.
//!
//! Running git would cost every command a process, and git would follow a `core.worktree` or `commondir` that the
//! repository supplies. git still validates a repository before it is registered: see [`verify_repository`].

use std::path::{Component, Path, PathBuf};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::text::quote_shell_path;
use crate::git::guard::ConfigGuard;
use crate::git::path_encoding::decode_path;
use crate::process::Command;

define_error_codes! {
    /// A git directory has a `commondir` file that redirects git to another repository.
    GIT_COMMONDIR_FORGED: Refused,
}

/// The canonical paths of a checkout or a bare repository.
#[derive(Debug)]
pub struct RepositoryPaths {
    /// The directory that holds `.git`, or a bare repository itself.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl RepositoryPaths {
    fn from_git_directory(directory: &Path) -> Self {
        Self { root: directory.into(), git_dir: directory.into(), common_dir: directory.into() }
    }

    /// Returns whether this is a worktree that `git worktree add` created.
    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Returns whether the git directory's `gitdir` file points back to this checkout.
    pub fn is_registered(&self) -> bool {
        !self.is_linked_worktree()
            || resolve_pointer_file(&self.git_dir.join("gitdir"), "")
                .is_some_and(|target| target == self.root.join(".git"))
    }
}

/// Finds the checkout or bare repository that contains `start`.
pub fn discover_repository(start: &Path) -> Result<Option<RepositoryPaths>> {
    let start = start.canonicalize().with_context(|| format!("cannot open {}", start.display()))?;
    for directory in start.ancestors() {
        if let Some(paths) = find_checkout_at(directory)? {
            return Ok(Some(paths));
        }
        if is_bare_repository(directory) && !directory.ends_with(".git") {
            return Ok(Some(RepositoryPaths::from_git_directory(directory)));
        }
    }
    Ok(None)
}

/// Returns whether `directory` itself has the files of a repository.
pub fn is_bare_repository(directory: &Path) -> bool {
    directory.join("HEAD").is_file() && directory.join("objects").is_dir()
}

/// Lists the directories that contain `start`, up to the first valid checkout, whose `.git` file names a git directory
/// that is missing or that does not point back.
pub fn list_unlinked_checkouts(start: &Path) -> Vec<PathBuf> {
    let Ok(start) = start.canonicalize() else { return Vec::new() };
    let is_valid_checkout =
        |directory: &Path| find_checkout_at(directory).ok().flatten().is_some_and(|paths| paths.is_registered());
    let directories = start.ancestors().take_while(|directory| !is_valid_checkout(directory));
    directories.filter(|directory| read_git_file(directory).is_some()).map(Into::into).collect()
}

/// Returns the repository that was copied together with the worktree `checkout`, whose `.git` file names the original.
pub fn find_copied_repository(checkout: &Path) -> Option<RepositoryPaths> {
    let original = find_checkout_at(checkout).ok()??;
    let original_path = read_worktree_path(&original.git_dir, &original.git_dir)?;
    let common_dir = checkout.join(compute_relative_path(&original_path, &original.common_dir)).canonicalize().ok()?;
    let git_dir = common_dir.join("worktrees").join(original.git_dir.file_name()?);
    let is_copy =
        common_dir != original.common_dir && read_worktree_path(&git_dir, &original.git_dir)? == original_path;
    is_copy.then(|| RepositoryPaths::from_git_directory(&common_dir))
}

/// Returns the checkout whose root is exactly `directory`.
pub fn find_checkout_at(directory: &Path) -> Result<Option<RepositoryPaths>> {
    let entry = directory.join(".git");
    let git_dir = if entry.is_dir() { entry.canonicalize().ok() } else { resolve_pointer_file(&entry, "gitdir: ") };
    let Some(git_dir) = git_dir.filter(|git_dir| git_dir.join("HEAD").exists()) else { return Ok(None) };
    let common_dir = match resolve_pointer_file(&git_dir.join("commondir"), "") {
        Some(common) if git_dir.parent() == Some(&common.join("worktrees")) => common,
        _ => ensure_no_forged_commondir(&git_dir).map(|()| git_dir.clone())?,
    };
    Ok(Some(RepositoryPaths { root: directory.canonicalize()?, git_dir, common_dir }))
}

/// Fails if `git_dir`, which is not a linked worktree's, has a `commondir` file. That file would substitute another
/// config and other refs.
pub fn ensure_no_forged_commondir(git_dir: &Path) -> Result<()> {
    let file = git_dir.join("commondir");
    if file.symlink_metadata().is_err() {
        return Ok(());
    }
    Err(Diagnostic::new(
        GIT_COMMONDIR_FORGED,
        format!("{} points git at another repository, and git did not write it", file.display()),
    )
    .with_hint(format!("inspect it, then delete it with `rm {}`", quote_shell_path(&file)))
    .into())
}

/// Runs git to validate the repository's format and owner (`safe.directory`), and returns whether it is bare.
pub fn verify_repository(program: &Path, paths: &RepositoryPaths) -> Result<bool> {
    let command = Command::with_environment(program, ConfigGuard::default().build_environment())
        .with_working_directory(&paths.root);
    Ok(command.with_label("git rev-parse").with_args(["rev-parse", "--is-bare-repository"]).capture_text()? == "true")
}

/// Returns the git directory of the worktree that is registered at `path`, even if `path` no longer exists.
pub fn find_worktree_git_dir(common_dir: &Path, path: &Path) -> Option<PathBuf> {
    let worktrees_directory = common_dir.join("worktrees");
    let entries = worktrees_directory.read_dir().ok()?.flatten().map(|entry| entry.path());
    let mut git_dirs = path.file_name().map(|name| worktrees_directory.join(name)).into_iter().chain(entries);
    git_dirs.find(|git_dir| read_worktree_path(git_dir, git_dir).as_deref() == Some(path))
}

/// Returns the git directory that the `.git` file in `checkout` names. It need not exist.
pub fn read_git_file(checkout: &Path) -> Option<PathBuf> {
    Some(join_lexically(checkout, &read_pointer_file(&checkout.join(".git"), "gitdir: ")?))
}

/// Returns the path of the worktree that `git_dir` records. A relative one is resolved against `base_directory`.
pub fn read_worktree_path(git_dir: &Path, base_directory: &Path) -> Option<PathBuf> {
    Some(join_lexically(base_directory, &read_pointer_file(&git_dir.join("gitdir"), "")?).parent()?.into())
}

/// Returns whether `git_dir` records its worktree by a relative path, as with `worktree.useRelativePaths`.
pub(super) fn has_relative_links(git_dir: &Path) -> bool {
    read_pointer_file(&git_dir.join("gitdir"), "").is_some_and(|path| path.is_relative())
}

/// Returns the relative path from the absolute `directory` to the absolute `target`.
pub(super) fn compute_relative_path(directory: &Path, target: &Path) -> PathBuf {
    let shared_count =
        directory.components().zip(target.components()).take_while(|(left, right)| left == right).count();
    let parent_components = directory.components().skip(shared_count).map(|_| Component::ParentDir);
    parent_components.chain(target.components().skip(shared_count)).collect()
}

/// Returns the canonical form of the path in a one-line pointer file.
fn resolve_pointer_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.parent()?.join(read_pointer_file(file, prefix)?).canonicalize().ok()
}

fn read_pointer_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() < 8192)?;
    let content = std::fs::read(file).ok()?;
    let line = content.strip_prefix(prefix.as_bytes())?;
    let end = line.iter().rposition(|byte| !b"\r\n".contains(byte))?;
    Some(decode_path(&line[..=end]))
}

/// Joins `path` to `directory`, and resolves `..` without accessing the file system.
fn join_lexically(directory: &Path, path: &Path) -> PathBuf {
    let mut joined_path = directory.to_owned();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = joined_path.pop(),
            Component::CurDir => {}
            _ => joined_path.push(component),
        }
    }
    joined_path
}
