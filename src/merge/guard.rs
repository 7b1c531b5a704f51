//! The preconditions that all kinds of merges share. Most of them protect uncommitted work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::{format_count, format_path_list, quote_shell_word};
use crate::git;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot, get_short_ref_name};
use crate::git::status::CheckoutStatus;
use crate::workspace::Workspace;
use crate::workspace::changes::commit::require_checked_out_branch;

define_error_codes! {
    /// A workspace is on the branch that it would be merged into.
    MERGE_SOURCE_IS_TARGET: Refused,
    /// A workspace has uncommitted changes, and no commits to merge.
    MERGE_SOURCE_UNCOMMITTED: Refused,
    /// The local branch to merge into does not exist.
    MERGE_TARGET_MISSING: Refused,
    /// A merge, a rebase or an undo would overwrite uncommitted or ignored files.
    MERGE_WOULD_OVERWRITE_FILES: Refused,
}

/// Returns the workspace's checked-out branch and its status. Fails if that branch cannot be merged.
pub fn inspect_source_branch(git: &Git, workspace: &Workspace) -> Result<(Branch, CheckoutStatus)> {
    let name = &workspace.name;
    let checkout = workspace.open_checkout(git)?;
    checkout.ensure_no_paused_operation(&format!("workspace `{name}`"))?;
    let status = checkout.get_status()?;
    let branch = require_checked_out_branch(workspace, &status)?;
    if branch == workspace.require_branch_info()?.base.target {
        let message = format!("workspace `{name}` is on `{branch}`, which is also its merge target");
        let hint = format!("publish its commits with `inspan workspace push {name}`");
        return Err(Diagnostic::new(MERGE_SOURCE_IS_TARGET, message).with_hint(hint).into());
    }
    Ok((branch, status))
}

/// Returns the tip of the local branch that `workspace` merges into, and fails if that branch does not exist.
pub fn require_target_tip(refs: &RefSnapshot, workspace: &Workspace) -> Result<CommitId> {
    let target = &workspace.require_branch_info()?.base.target;
    refs.get_branch_tip(target).cloned().ok_or_else(|| {
        let message = format!("there is no local branch `{target}` to merge into");
        let hint = match refs.find_remote_counterpart(target).map(get_short_ref_name) {
            Some(remote_branch) => {
                format!(
                    "create it with `git branch {} {}`",
                    quote_shell_word(target.as_str()),
                    quote_shell_word(remote_branch)
                )
            }
            None => format!("choose another base with `inspan workspace sync {} --onto BRANCH`", workspace.name),
        };
        Diagnostic::new(MERGE_TARGET_MISSING, message).with_hint(hint).into()
    })
}

/// Runs `move_files`, which takes `checkout` from `old_commit` to the tree-ish `new_tree`, and updates its submodules.
pub fn move_with_submodules<T>(
    checkout: &Git,
    primary_path: &Path,
    old_commit: &CommitId,
    new_tree: &str,
    move_files: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (value, report) = checkout.move_with_submodules(primary_path, old_commit.as_str(), new_tree, move_files)?;
    report.to_warning().iter().for_each(git::hooks::report_warning);
    Ok(value)
}

/// Fails if `workspace`, which has no commits to merge, has uncommitted changes.
pub fn ensure_no_uncommitted_changes(workspace: &Workspace, status: &CheckoutStatus) -> Result<()> {
    if status.changes.is_empty() {
        return Ok(());
    }
    let name = &workspace.name;
    let changed_files = format_count(status.changes.len(), "changed file");
    let message = format!("workspace `{name}` has no commits to merge, but it has {changed_files}");
    let hint = format!("commit first with `inspan workspace commit {name} -m MESSAGE`");
    Err(Diagnostic::new(MERGE_SOURCE_UNCOMMITTED, message).with_hint(hint).into())
}

/// Fails if updating `checkout` to the tree-ish `new_tree` would overwrite uncommitted work.
///
/// git protects most uncommitted work itself, but silently overwrites ignored files. Returns the paths with edits that
/// `git status` hides, none of which the update modifies. `retry_command` is named in the error's hint.
pub fn ensure_no_overwritten_changes(
    checkout: &Git,
    status: &CheckoutStatus,
    new_tree: &str,
    retry_command: Option<&str>,
) -> Result<Vec<PathBuf>> {
    let (name_status, hidden_edits) = rayon::join(
        || checkout.build_diff_command(["--name-status", "--no-renames", "-z", "HEAD", new_tree, "--"]).capture_bytes(),
        || checkout.list_hidden_edits(),
    );
    let name_status = name_status?;
    let hidden_edits = hidden_edits?;
    let fields: Vec<&[u8]> = git::split_nul_fields(&name_status).collect();
    let (entries, _) = fields.as_chunks::<2>();
    let select_paths = |status_letters: &[u8]| -> BTreeSet<PathBuf> {
        entries
            .iter()
            .filter(|[letter, _]| status_letters.contains(&letter[0]))
            .map(|[_, path]| git::decode_path(path))
            .collect()
    };
    let updated_paths = select_paths(b"ADMT");

    let mut overwritten_paths: BTreeSet<PathBuf> = status
        .changes
        .iter()
        .filter(|change| change.is_staged() || updated_paths.contains(&change.path))
        .map(|change| change.path.clone())
        .collect();
    overwritten_paths.extend(hidden_edits.iter().filter(|path| updated_paths.contains(*path)).cloned());
    overwritten_paths.extend(find_obstructing_files(checkout, &select_paths(b"A"), &select_paths(b"D"))?);
    ensure_no_obstructing_files(checkout, overwritten_paths, retry_command)?;
    Ok(hidden_edits)
}

/// Returns the files on disk that creating `added_paths` would replace, except for `replaceable_paths`.
pub fn find_obstructing_files(
    checkout: &Git,
    added_paths: &BTreeSet<PathBuf>,
    replaceable_paths: &BTreeSet<PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let root = checkout.get_working_directory();
    let is_file = |path: &&Path| root.join(path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
    // The files of a submodule are replaceable together with it.
    let is_replaceable = |path: &Path| path.ancestors().any(|ancestor| replaceable_paths.contains(ancestor));
    let mut obstructing_paths = BTreeSet::new();
    for path in added_paths {
        // A new file replaces a file at its path or at an ancestor, or the untracked files of a directory at its path.
        if let Some(file) = path.ancestors().filter(is_file).last() {
            if !is_replaceable(file) {
                obstructing_paths.insert(file.to_owned());
            }
        } else if root.join(path).is_dir() && !is_replaceable(path) {
            let untracked_files = checkout
                .build_command(["ls-files", "-z", "--others", "--"])
                .with_arg(path)
                .with_env_variable("GIT_LITERAL_PATHSPECS", "1")
                .capture_bytes()?;
            obstructing_paths.extend(git::parse_nul_paths(&untracked_files));
        }
    }
    Ok(obstructing_paths)
}

/// Fails unless `obstructing_paths` is empty. `retry_command` is named in the error's hint.
pub fn ensure_no_obstructing_files(
    checkout: &Git,
    obstructing_paths: BTreeSet<PathBuf>,
    retry_command: Option<&str>,
) -> Result<()> {
    if obstructing_paths.is_empty() {
        return Ok(());
    }
    let message = format!(
        "uncommitted files in {} are in the way of the merge: {}",
        checkout.get_working_directory().display(),
        format_path_list(&Vec::from_iter(obstructing_paths))
    );
    let hint = match retry_command {
        Some(command) => format!("commit, stash or move them, then run `{command}` again"),
        None => "commit, stash or move them, then run the command again".into(),
    };
    Err(Diagnostic::new(MERGE_WOULD_OVERWRITE_FILES, message).with_hint(hint).into())
}
