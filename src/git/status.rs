//! Finds the uncommitted changes of a checkout, including those that `git status` does not report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::text::quote_shell_path;
use crate::git::refs::{Branch, CommitId};
use crate::git::submodule::position::SubmodulePosition;
use crate::git::temporary_objects::ScratchIndex;
use crate::git::{Git, decode_path, parse_nul_paths, split_nul_fields};

define_error_codes! {
    /// A merge, rebase or other git operation is in progress in the checkout.
    GIT_OPERATION_IN_PROGRESS: Refused,
}

/// The result of `git status`.
#[derive(Clone, Debug, Default)]
pub struct CheckoutStatus {
    /// `None` before the first commit.
    pub head: Option<CommitId>,
    /// `None` when detached.
    pub branch: Option<Branch>,
    pub changes: Vec<FileChange>,
}

/// One entry of `git status`.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// An untracked directory is one change, with a final `/`.
    pub path: PathBuf,
    /// git's two letters, for the index and the file: `.M`, `A.`, `UU`, or `??` for untracked.
    pub status_code: [u8; 2],
    pub is_conflicted: bool,
}

impl FileChange {
    /// Returns whether the index differs from `HEAD` for this path.
    pub fn is_staged(&self) -> bool {
        !matches!(self.status_code[0], b'.' | b'?')
    }
}

/// One entry of a checkout's index.
pub struct IndexEntry {
    pub path: PathBuf,
    pub is_submodule: bool,
    /// Marked `assume-unchanged` or `skip-worktree`, so that status does not look at the file.
    pub is_hidden: bool,
    /// `MODE ID STAGE<tab>PATH`, as `update-index --index-info` reads it.
    index_info_record: Vec<u8>,
}

/// The files that git keeps while an operation is paused, and the command that continues or aborts it.
const OPERATION_STATE_FILES: [(&str, &str); 8] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
    ("BISECT_LOG", "bisect"),
];

/// A git operation that is in progress in a checkout.
#[derive(Clone, Copy, Debug)]
pub struct PausedOperation {
    pub command: &'static str,
    pub paused_at: SystemTime,
}

impl PausedOperation {
    /// Detects an operation from its state files. It runs no git, so it misses a single cherry-pick or revert in the
    /// reftable format.
    pub fn from_git_dir(git_dir: &Path) -> Option<Self> {
        OPERATION_STATE_FILES.iter().find_map(|&(file, command)| {
            Some(Self {
                command,
                paused_at: git_dir.join(file).metadata().ok()?.modified().unwrap_or(SystemTime::now()),
            })
        })
    }

    /// Returns the operation as a participle, such as `merging`.
    pub fn format_activity(self) -> String {
        match self.command {
            "am" => "applying".into(),
            command => format!("{}ing", command.trim_end_matches('e')),
        }
    }
}

/// Formats the hint for a `command` that is in progress in the checkout at `directory`.
pub fn format_abort_hint(command: &str, directory: &Path) -> String {
    let abort_argument = if command == "bisect" { "reset" } else { "--abort" };
    format!("finish it, or give it up with `git -C {} {command} {abort_argument}`", quote_shell_path(directory))
}

/// The status of a checkout, with what the status cache needs to validate it.
pub(super) struct StatusScan {
    pub status: CheckoutStatus,
    /// An ignored directory is one path with a final `/`.
    pub ignored_paths: Vec<PathBuf>,
    /// The submodules at any depth that are checked out, each with its branch.
    pub submodules: Vec<(Git, Option<Branch>)>,
}

impl StatusScan {
    /// Adds the `scan` of the submodule at `path`. Its changes count as unstaged, because the superproject's index
    /// lacks them.
    fn add_submodule_scan(&mut self, path: &Path, checkout: Git, scan: Self) {
        self.status.changes.extend(scan.status.changes.into_iter().map(|change| FileChange {
            path: path.join(&change.path),
            status_code: if change.is_staged() { *b".M" } else { change.status_code },
            ..change
        }));
        self.ignored_paths.extend(scan.ignored_paths.iter().map(|ignored_path| path.join(ignored_path)));
        self.submodules.push((checkout, scan.status.branch));
        self.submodules.extend(scan.submodules);
    }
}

impl Git {
    /// Runs `git status`, also in each submodule. The gitlink of a submodule that is only stale is not a change.
    pub fn get_status(&self) -> Result<CheckoutStatus> {
        Ok(self.scan_status(false)?.status)
    }

    /// Does what [`Self::get_status`] does, and also lists the ignored paths if `includes_ignored` is set.
    pub(super) fn scan_status(&self, includes_ignored: bool) -> Result<StatusScan> {
        // git would inspect the submodules one after another, without their guards and without naming their files.
        let output = self
            .build_command(["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"])
            .with_args(["-unormal", "--ignore-submodules=dirty"])
            .with_arg(if includes_ignored { "--ignored=matching" } else { "--ignored=no" })
            .capture_bytes()?;
        let (status, ignored_paths) =
            parse_status(&output).context("git status printed output in an unexpected format")?;
        let mut scan = StatusScan { status, ignored_paths, submodules: Vec::new() };
        let submodules = self.list_submodules()?;
        if submodules.is_empty() {
            return Ok(scan);
        }
        let nested_scans: Vec<StatusScan> = submodules
            .par_iter()
            .map(|submodule| submodule.checkout.scan_status(includes_ignored))
            .collect::<Result<_>>()?;
        for (submodule, nested_scan) in submodules.into_iter().zip(nested_scans) {
            if self.classify_submodule(&submodule)? == SubmodulePosition::Stale {
                scan.status.changes.retain(|change| change.path != submodule.path || change.is_staged());
            }
            scan.add_submodule_scan(&submodule.path, submodule.checkout, nested_scan);
        }
        Ok(scan)
    }

    /// Returns the modified files that `git status` omits because they are marked `assume-unchanged` or `skip-
    /// worktree`, including those in submodules.
    pub fn list_hidden_edits(&self) -> Result<Vec<PathBuf>> {
        self.collect_paths_recursively(Self::list_own_hidden_edits)
    }

    fn list_own_hidden_edits(&self) -> Result<Vec<PathBuf>> {
        let is_hidden_and_present = |entry: &IndexEntry| {
            entry.is_hidden && self.get_working_directory().join(&entry.path).symlink_metadata().is_ok()
        };
        let hidden: Vec<IndexEntry> = self.list_index_entries()?.into_iter().filter(is_hidden_and_present).collect();
        if hidden.is_empty() {
            return Ok(Vec::new());
        }
        // Adding the entries again clears their flags and cached times, so that git compares their content.
        let index = ScratchIndex::from_checkout(self)?;
        let records: Vec<u8> =
            hidden.iter().flat_map(|entry| entry.index_info_record.iter().copied().chain([0])).collect();
        index.build_command(["update-index", "-z", "--index-info"]).with_stdin(records).run_checked()?;
        index.build_command(["update-index", "-q", "--ignore-submodules", "--refresh"]).capture_output()?;
        let differing_paths = parse_nul_paths(
            &index.build_command(["diff-files", "--ignore-submodules", "--name-only", "-z"]).capture_bytes()?,
        );
        let differing_paths: BTreeSet<PathBuf> = differing_paths.into_iter().collect();
        Ok(hidden.into_iter().map(|entry| entry.path).filter(|path| differing_paths.contains(path)).collect())
    }

    /// Returns the files in the directories of submodules that are not checked out, which git does not inspect.
    pub fn list_files_in_uninitialized_submodules(&self) -> Result<Vec<PathBuf>> {
        self.collect_paths_recursively(|checkout| {
            let root = checkout.get_working_directory();
            let mut paths = Vec::new();
            for path in checkout.list_gitlink_paths()?.iter().filter(|path| !root.join(path).join(".git").exists()) {
                let entries = root.join(path).read_dir().into_iter().flatten().flatten();
                paths.extend(entries.map(|entry| path.join(entry.file_name())));
            }
            Ok(paths)
        })
    }

    /// Returns all entries of the index.
    pub fn list_index_entries(&self) -> Result<Vec<IndexEntry>> {
        let listing = self.build_command(["ls-files", "-z", "-v", "--stage"]).capture_bytes()?;
        let parse_entry = |line: &[u8]| {
            let (&tag, record) = (line.first()?, line.get(2..)?);
            Some(IndexEntry {
                path: decode_path(record.splitn(2, |&byte| byte == b'\t').nth(1)?),
                is_submodule: record.starts_with(b"160000"),
                is_hidden: tag.is_ascii_lowercase() || tag == b'S',
                index_info_record: record.to_owned(),
            })
        };
        split_nul_fields(&listing)
            .map(parse_entry)
            .collect::<Option<_>>()
            .context("git ls-files printed output in an unexpected format")
    }

    /// Returns the git command that is in progress in this checkout, such as `rebase`.
    pub fn find_paused_operation(&self) -> Result<Option<&'static str>> {
        if let Some(PausedOperation { command, .. }) = PausedOperation::from_git_dir(self.get_git_dir()) {
            return Ok(Some(command));
        }
        if self.get_common_dir().join("reftable").is_dir() {
            // The reftable format stores these two as refs, not as files.
            for (name, command) in [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
                if self.resolve_commit(name)?.is_some() {
                    return Ok(Some(command));
                }
            }
        }
        Ok(None)
    }

    /// Fails if a git operation is in progress. `checkout_name` identifies this checkout in the error.
    pub fn ensure_no_paused_operation(&self, checkout_name: &str) -> Result<()> {
        let Some(command) = self.find_paused_operation()? else { return Ok(()) };
        Err(Diagnostic::new(
            GIT_OPERATION_IN_PROGRESS,
            format!("{checkout_name} is in the middle of a `git {command}`"),
        )
        .with_hint(format_abort_hint(command, self.get_working_directory()))
        .into())
    }
}

fn parse_status(output: &[u8]) -> Option<(CheckoutStatus, Vec<PathBuf>)> {
    let mut status = CheckoutStatus::default();
    let mut ignored = Vec::new();
    for entry in split_nul_fields(output) {
        let parse_path_field = |count: usize| entry.splitn(count + 1, |&byte| byte == b' ').nth(count).map(decode_path);
        let parse_status_code = || entry.get(2..4)?.try_into().ok();
        match entry[0] {
            b'#' => match String::from_utf8_lossy(entry).splitn(3, ' ').collect::<Vec<_>>()[..] {
                [_, "branch.oid", id] => status.head = id.parse().ok(),
                [_, "branch.head", name] if name != "(detached)" => status.branch = name.parse().ok(),
                _ => {}
            },
            b'1' => status.changes.push(FileChange {
                path: parse_path_field(8)?,
                status_code: parse_status_code()?,
                is_conflicted: false,
            }),
            b'u' => status.changes.push(FileChange {
                path: parse_path_field(10)?,
                status_code: parse_status_code()?,
                is_conflicted: true,
            }),
            b'?' => status.changes.push(FileChange {
                path: parse_path_field(1)?,
                status_code: *b"??",
                is_conflicted: false,
            }),
            b'!' => ignored.push(parse_path_field(1)?),
            _ => return None,
        }
    }
    Some((status, ignored))
}
