//! Verifies a card's work: which commit it is, whether that passed the check, and whether it is merged.

use crate::agent::lifecycle::roster;
use crate::board::gate::{Gate, VerifiableEvidence, VerificationResult, VerificationResults};
use crate::board::{AuditContext, Card, CardStatus, GateItem, WorkCommit, edit, gate, gate_settings};
use crate::check;
use crate::check::results;
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::db::ProjectDb;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::project::{PRIMARY_WORKSPACE_NAME, Project};
use crate::service::board::pull_request_evidence::{
    fetch_work_status, find_merged_status, verify_green, verify_merged,
};
use crate::service::context::RequestContext;
use crate::workspace::base::Base;
use crate::workspace::base::follow::reload_with_current_base;
use crate::workspace::{BranchInfo, Workspace};

define_error_codes! {
    /// A card has no workspace, or its workspace was removed.
    CARD_WORKSPACE_NOT_FOUND: Failed,
}

/// Returns the workspace that is set on the card, or else its owner's, or else the one that its commit came from.
fn find_card_workspace_name(db: &ProjectDb, card: &Card) -> Result<Option<Name>> {
    if let Some(name) = &card.workspace {
        return Ok(Some(name.clone()));
    }
    if let Some(owner) = card.get_agent_owner()
        && let Some(entry) =
            roster::load_roster(db)?.into_iter().find(|entry| entry.name.matches_ignore_case(owner.as_str()))
    {
        return Ok(Some(entry.workspace_name));
    }
    Ok(card.work.as_ref().map(|work| work.workspace.clone()))
}

/// Returns whether the card has a workspace other than the primary checkout.
pub(super) fn has_own_branch(db: &ProjectDb, card: &Card) -> Result<bool> {
    Ok(find_card_workspace_name(db, card)?.is_some_and(|name| !name.matches_ignore_case(PRIMARY_WORKSPACE_NAME)))
}

/// Loads the card's workspace, or returns `None` if it has none or the workspace was removed.
pub(super) fn find_card_workspace(context: &RequestContext, card: &Card) -> Result<Option<Workspace>> {
    let Some(name) = find_card_workspace_name(context.get_project_db()?, card)? else { return Ok(None) };
    Workspace::find_by_name(context.get_app()?, &context.load_store_project()?, name.as_str())
}

/// Loads the card's workspace, and fails if it has none or the workspace was removed.
pub(super) fn require_card_workspace(context: &RequestContext, card: &Card) -> Result<Workspace> {
    if let Some(workspace) = find_card_workspace(context, card)? {
        return Ok(workspace);
    }
    let id = &card.id;
    let edit_command = format!("inspan board edit {id} --workspace NAME");
    let (message, hint) = match find_card_workspace_name(context.get_project_db()?, card)? {
        Some(name) => (
            format!("the workspace of {id}, `{name}`, does not exist"),
            format!("restore it with `inspan workspace undo {name}`, or set another with `{edit_command}`"),
        ),
        None => (format!("{id} has no workspace"), format!("set one with `{edit_command}`")),
    };
    Err(Diagnostic::new(CARD_WORKSPACE_NOT_FOUND, message).with_hint(hint).into())
}

/// Returns the gate that applies to a move of `card` to the column `target`.
pub fn resolve_card_gate(context: &RequestContext, card: &Card, target: &CardStatus) -> Result<Gate> {
    let configured = gate_settings::load_configured_gates(context.get_project_db()?, card, target)?;
    gate::resolve_gate(card, target, configured, || detect_verifiable_evidence(context, card))
}

fn detect_verifiable_evidence(context: &RequestContext, card: &Card) -> Result<VerifiableEvidence> {
    if !has_own_branch(context.get_project_db()?, card)? {
        return Ok(VerifiableEvidence::Nothing);
    }
    let app = context.get_app()?;
    let project = context.load_store_project()?;
    // If the card's workspace was removed, the primary checkout shows whether the project has a check.
    let workspace = match find_card_workspace(context, card)? {
        Some(workspace) => Some(workspace),
        None => Workspace::find_primary(app, &project)?,
    };
    let has_check_script = match &workspace {
        Some(workspace) => check::find_check_script(app, workspace)?.is_some(),
        None => false,
    };
    let was_check_started = match &card.work {
        Some(work) => results::was_check_started(app, &project.id, &work.commit)?,
        None => false,
    };
    Ok(if has_check_script || was_check_started {
        VerifiableEvidence::MergeAndCheck
    } else {
        VerifiableEvidence::Merge
    })
}

/// Records `commit`, or else the tip of `workspace`, as the card's commit.
pub fn record_card_commit(
    context: &RequestContext,
    card: &Card,
    workspace: &Workspace,
    commit: Option<CommitId>,
    audit: &AuditContext,
) -> Result<Card> {
    let work = inspect_card_work(context.get_app()?, card, workspace, commit)?;
    edit::set_work_commit(context.get_project_db()?, &card.id, audit, work)
}

/// Determines the merge target of `commit`, or else of the tip of `workspace`, and whether it is the card's own work.
pub fn inspect_card_work(
    app: &AppContext,
    card: &Card,
    workspace: &Workspace,
    commit: Option<CommitId>,
) -> Result<WorkCommit> {
    let git = workspace.project.open_git(app)?;
    let revision = match (commit, &workspace.branch_info) {
        (Some(commit), _) => commit.to_string(),
        (None, Some(branch_info)) => branch_info.branch.to_ref_name(),
        (None, None) => "HEAD".into(),
    };
    let commit = git.resolve_commit(&revision)?.with_context(|| format!("no commit is named `{revision}`"))?;
    let mut work = WorkCommit { commit, own: false, workspace: workspace.name.clone(), target: None, upstream: None };
    if let Some(branch_info) = &workspace.branch_info {
        let started_at = card.started_at.unwrap_or(card.created_at);
        work.own = !is_merged_into_any(&git, branch_info.list_base_tips(&git.read_refs()?), &work.commit)?
            || was_committed_since(&git, &branch_info.branch, &work.commit, started_at)?;
        work.target = Some(branch_info.base.target.clone());
        work.upstream = branch_info.is_own_target().then(|| branch_info.base.source.clone());
    }
    Ok(work)
}

fn is_merged_into_any(git: &Git, tips: Vec<CommitId>, commit: &CommitId) -> Result<bool> {
    for tip in tips {
        if git.count_unmerged_commits(&tip, commit)? == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns whether `tip` contains the newest commit that was created on `branch` at or after `since`.
///
/// After a merge, only the reflog distinguishes the branch from one that never had a commit.
fn was_committed_since(git: &Git, branch: &Branch, tip: &CommitId, since: Time) -> Result<bool> {
    let reflog = git.read_reflog(&branch.to_ref_name())?;
    match reflog.iter().find(|update| update.is_new_work() && update.is_at_or_after(since)) {
        Some(newest_update) => Ok(git.count_unmerged_commits(tip, &newest_update.commit)? == 0),
        None => Ok(false),
    }
}

/// Verifies the evidence items of `gate`. The results for other kinds of evidence are failures.
pub(super) fn verify_gate_evidence(context: &RequestContext, card: &Card, gate: &Gate) -> Result<VerificationResults> {
    let mut verification_results = VerificationResults::from_failure_reason("no commit is recorded on the card");
    let Some(work) = card.work.as_ref().filter(|_| gate.needs_evidence()) else { return Ok(verification_results) };
    let app = context.get_app()?;
    let project = context.load_store_project()?;
    if gate.items.contains(&GateItem::CheckPassed) {
        let id = &card.id;
        let commit = work.commit.as_abbreviated();
        verification_results.check_passed = match results::find_latest_check(app, &project.id, &work.commit)? {
            Some(check) if check.exit_status == 0 => Ok(()),
            Some(_) => Err(format!("it failed on {commit}; see `inspan board show {id}`")),
            None => Err(format!("{commit} is not checked; run `inspan board check {id}`")),
        };
    }
    if gate.items.iter().any(GateItem::needs_pull_request) {
        let status = fetch_work_status(app, &project, work)?;
        verification_results.pull_request_green = status.clone().and_then(verify_green);
        verification_results.pull_request_merged = status.and_then(verify_merged);
    }
    if gate.items.contains(&GateItem::Merged) {
        verification_results.merged = verify_work_merged(app, &project, work)?;
    }
    Ok(verification_results)
}

/// Verifies that `work` is the card's own, and is on its target branch or, if it has one, on its upstream branch.
pub fn verify_work_merged(app: &AppContext, project: &Project, work: &WorkCommit) -> Result<VerificationResult> {
    let WorkCommit { commit, workspace, upstream, .. } = work;
    let Some(target) = work.target.clone().filter(|_| work.own) else {
        return Ok(Err(format!("workspace `{workspace}` has no commit of this card's own")));
    };
    let git = project.open_git(app)?;
    let refs = git.read_refs()?;
    let mut base = Base::new(upstream.clone().unwrap_or_else(|| target.to_ref_name()), target.clone(), &refs);
    if upstream.is_none() {
        base = find_current_base(app, project, &git, &refs, work, base)?;
    }
    // The forge's merge counts before the base has been fetched.
    if find_merged_status(app, project, work)?.is_some_and(|status| status.base == base.target) {
        return Ok(Ok(()));
    }
    let reason = format!("{} is not on `{}`", commit.as_abbreviated(), base.get_name());
    let (tips, hint) = if upstream.is_some() {
        (BranchInfo { branch: target, base, is_owned: false }.list_base_tips(&refs), "push it".into())
    } else {
        (base.list_tips(&refs), format!("merge it with `inspan workspace merge {workspace}`"))
    };
    Ok(if is_merged_into_any(&git, tips, commit)? { Ok(()) } else { Err(format!("{reason}; {hint}")) })
}

/// Returns the base that has replaced `recorded_base` since `work` was recorded, or else `recorded_base`.
fn find_current_base(
    app: &AppContext,
    project: &Project,
    git: &Git,
    refs: &RefSnapshot,
    work: &WorkCommit,
    recorded_base: Base,
) -> Result<Base> {
    if let Some(workspace) = Workspace::find_by_name(app, project, work.workspace.as_str())?
        && let Some(BranchInfo { branch, base, .. }) = reload_with_current_base(app, &workspace)?.branch_info
        && base.target != recorded_base.target
        && base.target != branch
        && let Some(tip) = refs.get_branch_tip(&branch)
        && git.count_unmerged_commits(tip, &work.commit)? == 0
    {
        return Ok(Base::new(base.target.to_ref_name(), base.target, refs));
    }
    if !recorded_base.list_tips(refs).is_empty() {
        return Ok(recorded_base);
    }
    match git.find_renamed_branch(&recorded_base.target, Time::default())? {
        Some(branch) => Ok(Base::new(branch.to_ref_name(), branch, refs)),
        None => Base::resolve_default_base(app, project, git, refs),
    }
}
