//! Determines what a merge would do, without changing anything.

use std::path::PathBuf;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::config::amux::AMUX_CONFIG_FILE;
use crate::config::repository::REPOSITORY_CONFIG_FILE;
use crate::context::app::AppContext;
use crate::git;
use crate::git::Git;
use crate::git::hooks::Verification;
use crate::git::refs::{Branch, CommitId};
use crate::merge::guard;
use crate::merge::types::MergeMethod;
use crate::workspace::Workspace;
use crate::workspace::base::Base;
use crate::workspace::base::follow::reload_with_current_base;

define_error_codes! {
    /// A workspace got another base after its merge was planned.
    MERGE_TARGET_CHANGED: Refused,
    /// A workspace's branch changed after the merge was planned or approved.
    MERGE_SOURCE_CHANGED: Refused,
}

/// The merge of one workspace, as the user is asked to confirm it.
pub struct MergePlan {
    pub workspace: Workspace,
    /// The branch that is checked out in the workspace.
    pub branch: Branch,
    /// The tip of `branch`. The merge is refused if the branch moves.
    pub head: CommitId,
    pub target: Branch,
    /// The number of commits of `branch` that are not on `target`.
    pub commit_count: usize,
    /// The number of changed files that the merge does not include.
    pub uncommitted_file_count: usize,
    pub method: MergeMethod,
    pub verification: Verification,
}

impl MergePlan {
    /// Loads the workspace's base again, and fails if it has another target than the one that was confirmed.
    pub fn load_current_base(&self, app: &AppContext) -> Result<Base> {
        let base = reload_with_current_base(app, &self.workspace)?.require_branch_info()?.base.clone();
        if base.target == self.target {
            return Ok(base);
        }
        Err(build_target_changed_error(&self.workspace, &base.target).into())
    }

    /// Lists the repository config files that the branch changes. These files define the scripts that inspan runs.
    pub fn list_changed_config_files(&self, git: &Git) -> Result<Vec<PathBuf>> {
        let range = format!("{}...{}", self.target.to_ref_name(), self.head);
        let output = git
            .build_diff_command(["--name-only", "--no-renames", "-z", &range, "--"])
            .with_args([REPOSITORY_CONFIG_FILE, AMUX_CONFIG_FILE])
            .capture_bytes()?;
        Ok(git::parse_nul_paths(&output))
    }

    /// Returns whether the target currently has commits that the planned `head` lacks.
    pub fn is_behind_target(&self, git: &Git) -> Result<bool> {
        let target_tip = git
            .resolve_commit(&self.target.to_ref_name())?
            .with_context(|| format!("branch `{}` no longer exists", self.target))?;
        Ok(git.compute_divergence(&target_tip, &self.head)?.behind_count > 0)
    }
}

/// Plans the merge of `workspace` into its target. Fails if either side is not ready for it.
pub fn plan_merge(
    git: &Git,
    workspace: &Workspace,
    method: &MergeMethod,
    verification: Verification,
) -> Result<MergePlan> {
    let base = &workspace.require_branch_info()?.base;
    let target = base.target.clone();
    let (source, refs) = rayon::join(|| guard::inspect_source_branch(git, workspace), || git.read_refs());
    let (branch, status) = source?;
    let head = status.head.clone().context("the branch has no commits")?;
    let mut excluded_tips = vec![guard::require_target_tip(&refs?, workspace)?];
    excluded_tips.extend(base.rewritten_fork_point.clone());
    let commit_count = git.list_commits(std::slice::from_ref(&head), &excluded_tips)?.len();
    if commit_count == 0 {
        guard::ensure_no_uncommitted_changes(workspace, &status)?;
    }
    Ok(MergePlan {
        workspace: workspace.clone(),
        branch,
        head,
        target,
        commit_count,
        uncommitted_file_count: status.changes.len(),
        method: method.clone(),
        verification,
    })
}

/// Formats the command that merges `workspace`, for hints.
pub(super) fn format_merge_command(workspace: &Workspace) -> String {
    format!("inspan workspace merge {}", workspace.name)
}

/// Builds the error for a `branch` that is no longer at the approved commit.
pub(super) fn build_source_changed_error(workspace: &Workspace, branch: &Branch) -> Diagnostic {
    let message = format!("`{branch}` has changed since the merge was approved; nothing was merged");
    Diagnostic::new(MERGE_SOURCE_CHANGED, message).with_hint(format!("run `{}` again", format_merge_command(workspace)))
}

/// Builds the error for a workspace that merges into `new_target` now.
pub(super) fn build_target_changed_error(workspace: &Workspace, new_target: &Branch) -> Diagnostic {
    let message = format!("the base of `{}` has changed to `{new_target}`; nothing was merged", workspace.name);
    Diagnostic::new(MERGE_TARGET_CHANGED, message).with_hint(format!("run `{}` again", format_merge_command(workspace)))
}
