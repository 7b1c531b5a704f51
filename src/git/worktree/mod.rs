//! Lists, adds and removes worktrees. Adding and removing need the project's lock, because concurrent git commands
//! race.

pub mod contents;
mod rescue;

use std::path::{Path, PathBuf};

use crate::common::error::{Context, Result};
use crate::git::discover::{compute_relative_path, has_relative_links};
use crate::git::hooks::HookEvent;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::git::{Git, decode_path, split_nul_fields};
use crate::process::{Command, run_concurrently};

/// One entry of `git worktree list`.
#[derive(Clone, Debug, Default)]
pub struct Worktree {
    pub path: PathBuf,
    pub head: Option<CommitId>,
    pub branch: Option<Branch>,
    pub is_bare: bool,
    pub is_locked: bool,
}

impl Git {
    /// Returns all worktrees, with the main worktree first.
    pub fn list_worktrees(&self) -> Result<Vec<Worktree>> {
        let run_list = || self.build_command(["worktree", "list", "--porcelain", "-z"]).capture_bytes();
        // The command fails if another git process is still writing an entry, so it is retried.
        let listing = run_list().or_else(|_| run_list()).or_else(|_| run_list())?;
        let mut worktrees: Vec<Worktree> = Vec::new();
        for line in split_nul_fields(&listing) {
            let mut parts = line.splitn(2, |&byte| byte == b' ');
            let key = parts.next().unwrap_or_default();
            let value = parts.next().unwrap_or_default();
            match (key, worktrees.last_mut()) {
                (b"worktree", _) => worktrees.push(Worktree { path: decode_path(value), ..Worktree::default() }),
                (b"HEAD", Some(worktree)) if value.iter().any(|&digit| digit != b'0') => {
                    worktree.head = String::from_utf8_lossy(value).parse().ok();
                }
                (b"branch", Some(worktree)) => worktree.branch = Branch::from_ref(&String::from_utf8_lossy(value)),
                (b"bare", Some(worktree)) => worktree.is_bare = true,
                (b"locked", Some(worktree)) => worktree.is_locked = true,
                _ => {}
            }
        }
        Ok(worktrees)
    }

    /// Reads the refs and the worktrees concurrently.
    pub fn read_refs_and_worktrees(&self) -> Result<(RefSnapshot, Vec<Worktree>)> {
        let (refs, worktrees) = run_concurrently(|| self.read_refs(), || self.list_worktrees());
        Ok((refs?, worktrees?))
    }

    /// Registers an empty worktree for `branch`, which is created at `start` if that is given.
    /// [`Git::checkout_worktree_files`] fills it, and needs no lock.
    pub fn add_worktree(&self, path: &Path, branch: &Branch, start: Option<&CommitId>) -> Result<()> {
        let command = self.build_command(["worktree", "add", "--quiet", "--no-checkout"]);
        match start {
            Some(commit) => command
                .with_args(["--no-track", "-b", branch.as_str()])
                .with_arg(path)
                .with_arg(commit.as_str())
                .run_checked(),
            None => command.with_arg(path).with_arg(branch.as_str()).run_checked(), // a full ref name would detach
        }
    }

    /// Checks out the files of an empty worktree, and runs the `post-checkout` hook if it is allowed.
    pub fn checkout_worktree_files(&self, head: &CommitId) -> Result<()> {
        self.build_reset_command().run_checked()?;
        self.run_post_checkout_hook(head)
    }

    /// Builds the `git reset --hard` that writes the files of a worktree.
    pub(super) fn build_reset_command(&self) -> Command {
        self.build_checkout_command(["reset", "--hard", "--quiet", "--no-recurse-submodules"]).with_label("git reset")
    }

    /// Builds a command that writes many files. It uses all cores unless the user has set `checkout.workers`.
    pub(super) fn build_checkout_command<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        let worker_options =
            if self.get_user_setting("checkout.workers").is_some() { &[][..] } else { &["-c", "checkout.workers=0"] };
        self.build_command(worker_options.iter().copied().chain(args))
    }

    /// Runs the `post-checkout` hook as `git worktree add` would.
    pub(super) fn run_post_checkout_hook(&self, head: &CommitId) -> Result<()> {
        let null_commit = "0".repeat(head.as_str().len());
        self.run_hook(HookEvent::PostCheckout, &[&null_commit, head.as_str(), "1"])
    }

    /// Returns the git directory of the worktree that is registered at `path`.
    pub fn find_worktree_git_dir(&self, path: &Path) -> Option<PathBuf> {
        super::discover::find_worktree_git_dir(self.get_common_dir(), path)
    }

    /// Returns the git directories of all linked worktrees, whether or not their checkouts exist.
    pub fn list_worktree_git_dirs(&self) -> Vec<PathBuf> {
        let entries = self.get_common_dir().join("worktrees").read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect()
    }

    /// Points a worktree and its git directory at each other, after either has moved. Relative links stay relative.
    pub fn repair_worktree_links(&self, path: &Path, git_dir: &Path) -> Result<()> {
        // `git worktree repair` would also rewrite every other worktree that it considers broken.
        write_worktree_path(git_dir, git_dir, path)?;
        if has_relative_links(git_dir) {
            write_git_file(path, &compute_relative_path(&path.canonicalize()?, git_dir))
        } else {
            write_git_file(path, git_dir)
        }
    }

    /// Deletes a worktree and all its files. Call it only for a worktree that holds no work.
    pub fn discard_worktree(&self, path: &Path) -> Result<()> {
        self.build_command(["worktree", "remove", "--force", "--force"]).with_arg(path).run_checked()
    }
}

/// Records `path` as the worktree of `git_dir`. If the recorded path was relative, it is relative to `base_directory`.
pub fn write_worktree_path(git_dir: &Path, base_directory: &Path, path: &Path) -> Result<()> {
    let git_file = path.join(".git");
    let target = if has_relative_links(git_dir) { compute_relative_path(base_directory, &git_file) } else { git_file };
    write_pointer_file(&git_dir.join("gitdir"), "", &target)
}

/// Makes the `.git` file in `checkout` name `git_dir`.
pub fn write_git_file(checkout: &Path, git_dir: &Path) -> Result<()> {
    write_pointer_file(&checkout.join(".git"), "gitdir: ", git_dir)
}

fn write_pointer_file(file: &Path, prefix: &str, target: &Path) -> Result<()> {
    let line = [prefix.as_bytes(), target.as_os_str().as_encoded_bytes(), b"\n"].concat();
    if std::fs::read(file).is_ok_and(|content| content == line) {
        return Ok(());
    }
    // A kill during an in-place write would leave an empty file, which identifies no worktree.
    let temporary_path = file.with_added_extension("inspan-new");
    let _ = std::fs::remove_file(&temporary_path); // only a killed process leaves one
    std::fs::write(&temporary_path, line)
        .and_then(|()| std::fs::rename(&temporary_path, file))
        .with_context(|| format!("cannot write {}", file.display()))
}
