//! Workspaces: git worktrees, each with a branch and a base.
//!
//! This file defines the [`Workspace`] type and the preconditions that operations on it share.

pub mod attempts;
pub mod base;
pub mod changes;
pub mod disk;
pub mod env;
pub mod lifecycle;
mod locking;
pub mod paths;
mod queries;
pub mod scratch;
pub mod selector;

#[cfg(test)]
mod stored_format_tests;

use std::path::{Path, PathBuf};

use self::base::{Base, ForgeMerge};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::events;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::project::Project;

define_error_codes! {
    /// No workspace has the given name.
    WORKSPACE_NOT_FOUND: Failed,
    /// A workspace with the given name already exists.
    WORKSPACE_ALREADY_EXISTS: Failed,
    /// The operation does not apply to the primary checkout.
    WORKSPACE_IS_PRIMARY: Refused,
    /// The workspace is shelved, and must be restored first.
    WORKSPACE_SHELVED: Refused,
    /// The directory of the workspace has been deleted.
    WORKSPACE_DIRECTORY_MISSING: Failed,
    /// The worktree has a detached HEAD, and the operation needs a branch.
    WORKSPACE_HEAD_DETACHED: Refused,
    /// Another process held the lock of the workspace until the timeout.
    WORKSPACE_BUSY: Refused,
}

/// The lifecycle state of a workspace. [`lifecycle::phase`] defines the transitions.
///
/// Every phase except `Live`, `Shelved` and `Removed` records an operation in progress, so that recovery can complete
/// it if its process is killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum WorkspacePhase {
    Creating,
    Live,
    Shelving,
    Shelved,
    Removing,
    Removed,
    /// Its files are being moved back from the shelf or the trash.
    #[strum(serialize = "returning")]
    Restoring,
    /// Its directory was missing, and is being checked out again.
    #[strum(serialize = "refilling")]
    Rebuilding,
}
text_column!(WorkspacePhase);

/// The record of a worktree that inspan manages, or of a project's primary checkout.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub project: Project,
    pub name: Name,
    pub path: PathBuf,
    pub phase: WorkspacePhase,
    /// `None` for the primary checkout.
    pub branch_info: Option<BranchInfo>,
    pub forge_merge: Option<ForgeMerge>,
    pub created_at: Time,
}

/// The branch of a workspace, and the base that it is compared with and merged into.
#[derive(Clone, Debug)]
pub struct BranchInfo {
    pub branch: Branch,
    pub base: Base,
    /// inspan created the branch, so it may delete it.
    pub is_owned: bool,
}

impl BranchInfo {
    /// Lists commits whose history is not the workspace's own work: those of [`Base::list_tips`] except the tip of its
    /// own branch, followed by a rewritten fork point. The list is empty if the base does not exist.
    pub fn list_base_tips(&self, refs: &RefSnapshot) -> Vec<CommitId> {
        let mut tips = self.base.list_tips_excluding(refs, Some(&self.branch));
        if !tips.is_empty() {
            tips.extend(self.base.rewritten_fork_point.clone());
        }
        tips
    }

    /// Returns whether the branch is its own merge target, as is branch `x` with the base `origin/x`.
    pub fn is_own_target(&self) -> bool {
        self.branch == self.base.target
    }
}

impl Workspace {
    /// Returns whether this is the repository's primary checkout.
    pub fn is_primary(&self) -> bool {
        self.branch_info.is_none()
    }

    /// Returns the branch and the base, and fails for the primary checkout, which has neither.
    pub fn require_branch_info(&self) -> Result<&BranchInfo> {
        self.branch_info.as_ref().ok_or_else(|| {
            let message = format!("`{}` is the primary checkout, to which this command does not apply", self.name);
            let hint = "choose another workspace from `inspan workspace list`";
            Diagnostic::new(WORKSPACE_IS_PRIMARY, message).with_hint(hint).into()
        })
    }

    /// Fails if the workspace is shelved.
    pub fn ensure_not_shelved(&self) -> Result<()> {
        if self.phase != WorkspacePhase::Shelved {
            return Ok(());
        }
        let message = format!("workspace `{}` is shelved", self.name);
        let hint = format!("restore it with `inspan workspace restore {}`", self.name);
        Err(Diagnostic::new(WORKSPACE_SHELVED, message).with_hint(hint).into())
    }

    /// Returns the directory, and fails if the workspace is shelved or the directory is missing.
    pub fn require_directory(&self) -> Result<&Path> {
        self.ensure_not_shelved()?;
        if self.path.is_dir() {
            self.project.ensure_no_foreign_repository(&self.path)?;
            return Ok(&self.path);
        }
        let name = &self.name;
        let message = format!("the directory of workspace `{name}` is missing: {}", self.path.display());
        let hint = format!(
            "check it out again with `inspan workspace restore {name}`, \
             or remove it with `inspan workspace remove {name}`"
        );
        Err(Diagnostic::new(WORKSPACE_DIRECTORY_MISSING, message).with_hint(hint).into())
    }

    /// Returns a handle that runs git in the workspace's directory. `git` is a handle of the same repository.
    pub fn open_checkout(&self, git: &Git) -> Result<Git> {
        Ok(git.open_checkout(self.require_directory()?)?.with_workspace_name(self.name.as_str()))
    }

    /// Records a project event of the kind `workspace.<action>`, with this workspace as its subject.
    pub fn record_event(&self, app: &AppContext, action: &str, detail: &str) {
        events::record_event(app, &self.project.id, &format!("workspace.{action}"), self.name.as_str(), detail);
    }
}

fn build_duplicate_name_error(name: &Name) -> Diagnostic {
    Diagnostic::new(WORKSPACE_ALREADY_EXISTS, format!("workspace `{name}` already exists"))
        .with_hint("see the names in use with `inspan workspace list`")
}
