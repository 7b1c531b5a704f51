//! Finds, opens and retargets the pull request of a workspace that is being pushed.

use std::slice;

use crate::check::results::find_latest_check;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_count;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::forge::detect::{ForgeLocation, open_forge};
use crate::forge::types::{HeadBranch, PullRequestDraft, PullRequestEdit, PullRequestState};
use crate::git::Git;
use crate::git::hooks::report_warning;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::git::transport::{Direction, RemoteBranch};
use crate::pull_request::description::{CardDescription, DescriptionSources, format_check_evidence, read_template};
use crate::pull_request::record::{PullRequestRecord, is_open_state};
use crate::pull_request::refresh::fetch_merged_commit;
use crate::pull_request::target::{PullRequestTarget, detect_remote_forge};
use crate::workspace::Workspace;

define_error_codes! {
    /// The remote lacks the base of a pull request, or commits of the workspace that it is stacked on.
    PULL_REQUEST_BASE_NOT_PUSHED: Refused,
    /// The workspace has no commits that the base of its pull request lacks.
    PULL_REQUEST_EMPTY: Refused,
    /// A warning: a pull request also shows commits that are not the workspace's own.
    PULL_REQUEST_HAS_INHERITED_COMMITS: Failed,
}

/// The text that the caller has chosen for a pull request.
#[derive(Clone, Copy)]
pub(super) struct ProposalText<'a> {
    pub title: Option<&'a str>,
    pub body: Option<&'a str>,
    pub evidence: Option<&'a str>,
    pub card: Option<&'a CardDescription>,
}

/// A commit of a workspace, and the branch that it is proposed for. The caller holds the workspace's lock.
pub(super) struct Proposal<'a> {
    pub app: &'a AppContext,
    pub checkout: &'a Git,
    pub refs: &'a RefSnapshot,
    pub workspace: &'a Workspace,
    pub head: &'a CommitId,
    pub destination: &'a RemoteBranch,
    pub target: PullRequestTarget,
}

impl Proposal<'_> {
    /// Asks the forge for a pull request of the remote branch, and stores it if it is open or has merged this work.
    pub fn adopt_pull_request(&self) -> Result<()> {
        let Self { app, checkout, refs, workspace, head, .. } = *self;
        let (location, head_branch) = self.detect_repositories()?;
        let queried_at = Time::now();
        let Some(status) = open_forge(location.kind, &location.repository)?.find_pull_request(&head_branch)? else {
            return Ok(());
        };
        // The branch can belong to somebody else, or have had the name before.
        let commit = &status.head_commit;
        let is_related = match status.state {
            PullRequestState::Open | PullRequestState::Draft => true,
            PullRequestState::Closed => false,
            PullRequestState::Merged => {
                let base_tips = workspace.require_branch_info()?.list_base_tips(refs);
                commit == head || checkout.list_commits(slice::from_ref(head), &base_tips)?.contains(commit)
            }
        };
        if is_related {
            let requested_base = self.select_requested_base(&status.base)?;
            let record =
                PullRequestRecord::insert_record(app, &workspace.id, &location, &requested_base, status, queried_at)?;
            if !is_open_state(record.status.state) {
                fetch_merged_commit(app, &workspace.project, &record);
            }
        }
        Ok(())
    }

    /// Returns the base to record for an adopted pull request. A person's choice stays, unless it is a merged parent.
    fn select_requested_base(&self, actual_base: &Branch) -> Result<RemoteBranch> {
        let mut base = self.target.base.clone();
        if self.workspace.find_branch_workspace(self.app, actual_base)?.is_some_and(|it| it.forge_merge.is_some()) {
            base.branch = actual_base.clone();
        }
        Ok(base)
    }

    /// Fetches the base, and fails unless it exists and has the commits that the workspace inherits from its parent.
    pub fn fetch_base_tip(&self) -> Result<CommitId> {
        let PullRequestTarget { base, parent } = &self.target;
        let name = &self.workspace.name;
        let base_tip = self.checkout.fetch_branch_if_present(base)?;
        let (message, hint) = match (base_tip, parent) {
            (Some(tip), None) => return Ok(tip),
            (Some(tip), Some(_)) if self.count_unpushed_base_commits(&tip)? == 0 => return Ok(tip),
            (None, None) => (
                format!("the base `{base}` of workspace `{name}` does not exist on the remote"),
                format!("push that branch, or choose another with `inspan workspace sync {name} --onto BRANCH`"),
            ),
            (_, Some(Workspace { name: parent, .. })) if base.remote != self.destination.remote => (
                format!(
                    "`{name}` is stacked on `{parent}`, and a branch of a fork cannot be the base of a pull request"
                ),
                format!("once `{parent}` is merged, run `inspan workspace sync {name}` and push again"),
            ),
            (_, Some(Workspace { name: parent, .. })) => (
                format!("`{name}` is stacked on `{parent}`, whose commits are not on `{base}`"),
                format!("push both with `inspan workspace push {parent} {name} --pr`"),
            ),
        };
        Err(Diagnostic::new(PULL_REQUEST_BASE_NOT_PUSHED, message).with_hint(hint).into())
    }

    /// Returns whether the head has changes that neither `base_tip` nor a merged pull request has.
    pub fn has_new_work(&self, base_tip: &CommitId) -> Result<bool> {
        let Self { checkout, workspace, head, .. } = *self;
        Ok(match &workspace.forge_merge {
            Some(merge) => {
                merge.count_later_commits(checkout, head, slice::from_ref(base_tip))? > 0
                    && checkout.count_unmerged_commits(base_tip, head)? > 0
            }
            None => !checkout.is_ancestor(head, base_tip)?,
        })
    }

    /// Builds the error for a workspace without new work.
    pub fn build_empty_error(&self) -> Diagnostic {
        let name = &self.workspace.name;
        let message = format!("workspace `{name}` has no commits that `{}` lacks", self.target.base);
        let hint = format!("commit its changes with `inspan workspace commit {name} -m MESSAGE`");
        Diagnostic::new(PULL_REQUEST_EMPTY, message).with_hint(hint)
    }

    /// Creates the pull request, and stores it.
    pub fn create_pull_request(
        &self,
        base_tip: &CommitId,
        text: ProposalText,
        is_draft: bool,
    ) -> Result<PullRequestRecord> {
        let Self { app, checkout, refs, workspace, head, .. } = *self;
        let (location, head_branch) = self.detect_repositories()?;
        let mut inherited_tips = vec![base_tip.clone()];
        inherited_tips
            .extend(workspace.require_branch_info()?.list_base_tips(refs).into_iter().filter(|tip| tip != head));
        let fork_point = checkout.find_merge_base(head, &inherited_tips)?.unwrap_or_else(|| base_tip.clone());
        let stored_evidence = find_latest_check(app, &workspace.project.id, head)?.as_ref().map(format_check_evidence);
        let sources = DescriptionSources {
            forge_kind: location.kind,
            repository_path: &location.repository.path,
            card: text.card,
            commit_messages: checkout.list_commit_messages(&fork_point, head)?,
            evidence: text.evidence.map(String::from).or(stored_evidence),
            template: read_template(checkout, base_tip)?,
        };
        let title = text.title.map(String::from).or_else(|| sources.compose_title());
        let draft = PullRequestDraft {
            head: head_branch,
            base: self.target.base.branch.clone(),
            title: title.unwrap_or_else(|| workspace.name.to_string()),
            body: text.body.map_or_else(|| sources.compose_body(), String::from),
            is_draft,
        };
        let queried_at = Time::now();
        let status = open_forge(location.kind, &location.repository)?.create_pull_request(&draft)?;
        workspace.record_event(app, "pr-opened", &format!("#{}", status.number));
        PullRequestRecord::insert_record(app, &workspace.id, &location, &self.target.base, status, queried_at)
    }

    /// Gives `record` the title and the body that the caller has chosen, and the base if the workspace has a new one.
    pub fn update_pull_request(&self, record: &PullRequestRecord, text: ProposalText) -> Result<()> {
        let base = &self.target.base.branch;
        let has_new_base = *base != record.requested_base && self.target.base.remote == record.remote;
        let edit = PullRequestEdit {
            base: (has_new_base && *base != record.status.base).then(|| base.clone()),
            title: text.title.map(String::from),
            body: text.body.map(String::from),
        };
        if edit.base.is_some() {
            self.fetch_base_tip()?;
        }
        if edit.base.is_some() || edit.title.is_some() || edit.body.is_some() {
            record.open_forge()?.edit_pull_request(record.status.number, &edit)?;
        }
        if has_new_base {
            record.store_base(self.app, base)?;
        }
        Ok(())
    }

    /// Warns if the pull request shows commits of the workspace's base, as the remote base was last fetched.
    pub fn report_inherited_commits(&self) -> Result<()> {
        let PullRequestTarget { base, parent } = &self.target;
        let Some(base_tip) = self.checkout.resolve_commit(&base.to_tracking_ref())? else { return Ok(()) };
        let name = &self.workspace.name;
        let workspace_base = &self.workspace.require_branch_info()?.base;
        let (cause, hint) = if workspace_base.find_unsynced_fork_point(self.checkout, &base_tip, self.head)?.is_some() {
            (
                "commits that were merged or replaced".into(),
                format!("run `inspan workspace sync {name}`, and push again"),
            )
        } else {
            let commit_count @ 1.. = self.count_unpushed_base_commits(&base_tip)? else { return Ok(()) };
            let hint = match parent {
                Some(parent) => format!("push them with `inspan workspace push {}`", parent.name),
                None => format!("omit them with `inspan workspace sync {name} --onto {base}`, and push again"),
            };
            (
                format!(
                    "{} of `{}` that `{base}` lacks",
                    format_count(commit_count, "commit"),
                    workspace_base.get_name()
                ),
                hint,
            )
        };
        let message = format!("the pull request of `{name}` also shows {cause}");
        report_warning(&Diagnostic::new(PULL_REQUEST_HAS_INHERITED_COMMITS, message).with_hint(hint));
        Ok(())
    }

    /// Counts the commits that the head has from the local base, and that `remote_base_tip` lacks.
    fn count_unpushed_base_commits(&self, remote_base_tip: &CommitId) -> Result<usize> {
        let branch_info = self.workspace.require_branch_info()?;
        let local_tip = self.refs.get_branch_tip(&branch_info.base.target).filter(|_| !branch_info.is_own_target());
        let Some(local_tip) = local_tip else { return Ok(0) };
        let inherited_commit = self.checkout.find_merge_base(self.head, slice::from_ref(local_tip))?;
        Ok(self.checkout.list_commits(inherited_commit.as_slice(), slice::from_ref(remote_base_tip))?.len())
    }

    /// Returns the repository of the base, and the pushed branch, whose repository can be a fork.
    fn detect_repositories(&self) -> Result<(ForgeLocation, HeadBranch)> {
        let Self { app, checkout, workspace, destination, .. } = *self;
        let detect = |remote, direction| detect_remote_forge(app, &workspace.project, checkout, remote, direction);
        let location = detect(&self.target.base.remote, Direction::Fetch)?;
        let repository = detect(&destination.remote, Direction::Push)?.repository;
        Ok((location, HeadBranch { repository, branch: destination.branch.clone() }))
    }
}
