//! The events at which git runs hooks, and the operations that cause them.

use serde::{Deserialize, Serialize};

/// Whether the hooks that verify a commit run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verification {
    #[default]
    Verify,
    /// Skips the hooks that git's `--no-verify` skips, and the repository's unapproved hooks and signing settings.
    Skip,
}

/// An event of `githooks(5)`. It displays as the name of its hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum HookEvent {
    PreCommit,
    PreMergeCommit,
    PrepareCommitMsg,
    CommitMsg,
    PostCommit,
    PreRebase,
    PostRewrite,
    PostCheckout,
    PostMerge,
    PrePush,
    ReferenceTransaction,
    PostIndexChange,
}

impl HookEvent {
    /// Returns whether a hook of this event can reject the operation.
    pub(super) fn can_reject(self) -> bool {
        self.is_verification() || matches!(self, Self::PrepareCommitMsg | Self::ReferenceTransaction)
    }

    /// Returns whether git's `--no-verify` skips this event.
    pub(super) fn is_verification(self) -> bool {
        matches!(self, Self::PreCommit | Self::PreMergeCommit | Self::CommitMsg | Self::PreRebase | Self::PrePush)
    }
}

/// A git command that runs hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitOperation {
    Commit,
    /// A `git merge` that can create a commit.
    Merge,
    Rebase,
    /// `git merge --ff-only`.
    FastForward,
    /// `git checkout` or `git switch`.
    Checkout,
    /// `git update-ref`, `git reset` or `git branch`.
    UpdateRef,
    Push,
}

impl GitOperation {
    /// Returns the events that the operation can cause.
    pub(super) fn list_events(self) -> Vec<HookEvent> {
        use HookEvent::*;
        let specific_events: &[HookEvent] = match self {
            Self::Commit => &[PreCommit, PrepareCommitMsg, CommitMsg, PostCommit],
            Self::Merge => &[PreMergeCommit, PrepareCommitMsg, CommitMsg, PostMerge],
            Self::Rebase => &[PreRebase, PostCheckout, PrepareCommitMsg, PostCommit, PostRewrite],
            Self::FastForward => &[PostMerge],
            Self::Checkout => &[PostCheckout],
            Self::UpdateRef => &[],
            Self::Push => return vec![PrePush],
        };
        [specific_events, &[ReferenceTransaction, PostIndexChange]].concat()
    }

    /// Returns whether the operation creates commits, which git may sign.
    pub fn creates_commits(self) -> bool {
        matches!(self, Self::Commit | Self::Merge | Self::Rebase)
    }
}
