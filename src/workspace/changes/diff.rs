//! Computes the diff of a workspace, including untracked files, without modifying its index.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::git;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::diff::DiffRange;
use crate::git::temporary_objects::ScratchIndex;
use crate::workspace::Workspace;
use crate::workspace::base::WORKSPACE_HAS_NO_COMMITS;

define_error_codes! {
    /// The workspace has no commit in common with its base, or the base no longer exists.
    WORKSPACE_BASE_UNRELATED: Failed,
}

/// `git diff` fails if a file shrinks or is deleted while it reads it, which a working agent can cause.
const MAX_DIFF_ATTEMPTS: usize = 5;

/// Which changes a diff includes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DiffScope {
    /// The commits since the merge base, and the uncommitted changes.
    All,
    Uncommitted,
    Committed,
}

/// How a diff is rendered. The default is a patch without color.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DiffFormat {
    /// Renders one line for each file instead of the patch.
    pub stat: bool,
    pub color: bool,
}

/// The line counts of one file in a diff. They are `None` for a binary file.
#[derive(Serialize)]
pub struct ChangedFile {
    pub path: String,
    pub added: Option<usize>,
    pub removed: Option<usize>,
}

/// The parameters of a diff.
pub struct WorkspaceDiff<'a> {
    /// The checkout of `workspace`.
    pub checkout: &'a Git,
    pub workspace: &'a Workspace,
    pub scope: DiffScope,
    /// Limits the diff to these paths, unless it is empty.
    pub paths: &'a [PathBuf],
}

impl WorkspaceDiff<'_> {
    /// Returns the output of `git diff` in `format`.
    pub fn render_diff(&self, format: DiffFormat) -> Result<Vec<u8>> {
        let mut options = Vec::new();
        if format.stat {
            options.push("--stat");
        }
        if format.color {
            options.push("--color=always");
        }
        let mut rendered = Vec::new();
        for (prefix, output) in run_recursive_diff(&self.resolve_range()?, &options)? {
            // The paths of a patch have the prefix, and those of `--stat` do not.
            if format.stat && !output.is_empty() && !prefix.as_os_str().is_empty() {
                rendered.extend(format!("In submodule {}:\n", prefix.display()).as_bytes());
            }
            rendered.extend(output);
        }
        Ok(rendered)
    }

    /// Lists the changed files, including those in submodules. A rename is listed as a deletion and an addition.
    pub fn list_changed_files(&self) -> Result<Vec<ChangedFile>> {
        let mut files = Vec::new();
        for (prefix, output) in run_recursive_diff(&self.resolve_range()?, &["--numstat", "--no-renames", "-z"])? {
            files.extend(git::split_nul_fields(&output).filter_map(|entry| parse_numstat_entry(&prefix, entry)));
        }
        Ok(files)
    }

    fn resolve_range(&self) -> Result<DiffRange> {
        let Some(head) = self.checkout.resolve_commit("HEAD")? else {
            let message = format!("workspace `{}` has no commits yet", self.workspace.name);
            return Err(Diagnostic::new(WORKSPACE_HAS_NO_COMMITS, message).into());
        };
        Ok(DiffRange {
            checkout: self.checkout.clone(),
            prefix: PathBuf::new(),
            start: if self.scope == DiffScope::Uncommitted { head.clone() } else { self.find_fork_point(&head)? },
            end: (self.scope == DiffScope::Committed).then_some(head),
            pathspecs: self.paths.to_vec(),
        })
    }

    /// Returns the merge base of `head` and the base, or `head` if the workspace has no base to compare with.
    fn find_fork_point(&self, head: &CommitId) -> Result<CommitId> {
        let Some(branch_info) = &self.workspace.branch_info else { return Ok(head.clone()) };
        let base_tips = branch_info.list_base_tips(&self.checkout.read_refs()?);
        let fork_point = if base_tips.is_empty() {
            branch_info.is_own_target().then(|| head.clone())
        } else {
            self.checkout.find_merge_base(head, &base_tips)?
        };
        fork_point.ok_or_else(|| {
            let name = &self.workspace.name;
            let base_name = branch_info.base.get_name();
            let message = format!("workspace `{name}` has no commit in common with its base `{base_name}`");
            let hint = format!("see what is uncommitted with `inspan workspace diff {name} --uncommitted`");
            Diagnostic::new(WORKSPACE_BASE_UNRELATED, message).with_hint(hint).into()
        })
    }
}

/// Runs `git diff` for `range` and then in its submodules. Returns each output with the path of its checkout.
fn run_recursive_diff(range: &DiffRange, options: &[&str]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let submodule_diffs = range.list_submodule_diffs()?;
    let mut outputs = vec![(range.prefix.clone(), run_git_diff(range, options, &submodule_diffs.stale_paths)?)];
    for nested_range in &submodule_diffs.ranges {
        outputs.extend(run_recursive_diff(nested_range, options)?);
    }
    Ok(outputs)
}

/// Runs `git diff` for `range`. The submodules at `stale_paths` count as being at their recorded commits.
fn run_git_diff(range: &DiffRange, options: &[&str], stale_paths: &[PathBuf]) -> Result<Vec<u8>> {
    let DiffRange { checkout, prefix, start, end, pathspecs } = range;
    let format_prefix_option = |option: &str| format!("{option}/{}", prefix.join("").display());
    let command = checkout
        .build_diff_command([start.as_str()])
        .with_args(["--src-prefix=a", "--dst-prefix=b"].map(format_prefix_option))
        .with_arg(checkout.get_textconv_option())
        .with_args(options);
    if let Some(end) = end {
        return command.with_args([end.as_str(), "--"]).with_args(pathspecs).capture_bytes();
    }

    let untracked_paths = git::parse_nul_paths(
        &checkout.build_command(["ls-files", "-z", "--others", "--exclude-standard"]).capture_bytes()?,
    );
    // A nested repository is listed with a trailing slash, and has no patch.
    let new_files =
        git::join_nul_paths(untracked_paths.iter().filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/")));
    let index = ScratchIndex::from_checkout(checkout)?;
    if !new_files.is_empty() {
        index.add_placeholder_entries(new_files)?;
    }
    if !stale_paths.is_empty() {
        index.build_command(["update-index", "--assume-unchanged", "--"]).with_args(stale_paths).run_checked()?;
    }
    // Without this refresh of the scratch index, a file of which only the mtime changed would be listed.
    index.build_command(["update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"]).capture_output()?;

    let command = index.configure_command(command).with_arg("--").with_args(pathspecs);
    for _ in 1..MAX_DIFF_ATTEMPTS {
        let output = command.clone().capture_output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
    }
    Ok(command.capture_output()?.require_success()?.stdout)
}

fn parse_numstat_entry(prefix: &Path, entry: &[u8]) -> Option<ChangedFile> {
    let entry = String::from_utf8_lossy(entry);
    let mut fields = entry.splitn(3, '\t');
    let added = fields.next()?.parse().ok();
    let removed = fields.next()?.parse().ok();
    Some(ChangedFile { path: prefix.join(fields.next()?).display().to_string(), added, removed })
}
