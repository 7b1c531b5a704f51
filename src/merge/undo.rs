//! Undoes a merge, provided that no other work can depend on it.

use std::slice;

use crate::common::error::{Diagnostic, ErrorCode, Result, define_error_codes};
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::git::Git;
use crate::git::branch_update::{BranchUpdate, BranchUpdateOutcome};
use crate::git::refs::CommitId;
use crate::merge::branch_move::{BranchMove, acquire_merge_lock};
use crate::merge::history::MergeRecord;
use crate::project::Project;
use crate::workspace::base::UNDO_REFLOG_PREFIX;

define_error_codes! {
    /// A merge cannot be undone, because its target branch has moved since.
    MERGE_UNDO_TARGET_MOVED: Refused,
    /// A merge cannot be undone, because it has been pushed.
    MERGE_UNDO_ALREADY_PUSHED: Refused,
}

const UNDONE_MERGE_REF_PREFIX: &str = "refs/inspan/unmerged";

/// Resets the target of `record` to its tip before the merge. A ref keeps the merge commit reachable.
pub fn undo_merge(app: &AppContext, project: &Project, record: &MergeRecord) -> Result<()> {
    let MergeRecord { workspace_name, target, old_tip, new_tip, .. } = record;
    let _merge_lock = acquire_merge_lock(app, project)?;
    let git = project.open_git(app)?;
    ensure_merge_undoable(&git, record)?;
    // The workspace may have been removed, and a squash or a conflict resolution exists only in this commit.
    git.set_ref(&format!("{UNDONE_MERGE_REF_PREFIX}/{new_tip}"), new_tip)?;
    let reflog_message = &format!("{UNDO_REFLOG_PREFIX}{workspace_name}");
    let update = BranchUpdate { branch: target, old_tip: new_tip, new_tip: old_tip, reflog_message };
    match BranchMove::plan_move(&git, project, update, "inspan workspace merge --undo")? {
        Some(target_move) if target_move.execute_move()? == BranchUpdateOutcome::Updated => {}
        _ => return Err(build_refusal(record, MERGE_UNDO_TARGET_MOVED, &format!("`{target}` has just changed")).into()),
    }
    record.delete_record(app)?;
    record_event(app, &project.id, "workspace.unmerged", workspace_name.as_str(), &format!("{new_tip} from {target}"));
    Ok(())
}

/// Returns whether `commit` contains a merge that was undone, and that `base_tip` lacks.
pub(super) fn contains_undone_merge(git: &Git, commit: &CommitId, base_tip: &CommitId) -> Result<bool> {
    let dropped_commits = git.list_commits(slice::from_ref(commit), slice::from_ref(base_tip))?;
    Ok(git.list_refs(UNDONE_MERGE_REF_PREFIX)?.iter().any(|(_, merge_commit)| dropped_commits.contains(merge_commit)))
}

fn ensure_merge_undoable(git: &Git, record: &MergeRecord) -> Result<()> {
    if git.resolve_commit(&record.target.to_ref_name())?.as_ref() != Some(&record.new_tip) {
        Err(build_refusal(record, MERGE_UNDO_TARGET_MOVED, &format!("`{}` has moved since", record.target)).into())
    } else if is_merge_pushed(git, record)? {
        Err(build_refusal(record, MERGE_UNDO_ALREADY_PUSHED, "it has been pushed").into())
    } else {
        Ok(())
    }
}

fn build_refusal(record: &MergeRecord, code: ErrorCode, reason: &str) -> Diagnostic {
    let range = format!("{}..{}", record.parent_tip.as_abbreviated(), record.new_tip.as_abbreviated());
    Diagnostic::new(code, format!("the merge of `{}` cannot be undone: {reason}", record.workspace_name))
        .with_hint(format!("find it with `git log {range}`, and reverse it with `git revert`"))
}

/// Returns whether a remote-tracking ref contains any commit that the merge added to the target.
fn is_merge_pushed(git: &Git, record: &MergeRecord) -> Result<bool> {
    let refs = git.read_refs()?;
    for ref_name in
        refs.list_remote_tracking_refs(record.target.as_str()).into_iter().chain(refs.get_upstream(&record.target))
    {
        if let Some(remote_tip) = refs.get_commit(ref_name)
            && let Some(merge_base) = git.find_merge_base(&record.new_tip, slice::from_ref(remote_tip))?
            && git.compute_divergence(&record.parent_tip, &merge_base)?.ahead_count > 0
        {
            return Ok(true);
        }
    }
    let containing_refs = git
        .build_command(["for-each-ref", "--count=1", "--contains", record.new_tip.as_str(), "refs/remotes"])
        .capture_text()?;
    Ok(!containing_refs.is_empty())
}
