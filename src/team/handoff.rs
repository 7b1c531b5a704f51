//! Verifies a worker's handoff against its assignment and its worktree.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::context::app::AppContext;
use crate::db::ProjectDb;
use crate::git::refs::CommitId;
use crate::mail::assignment::{Assignment, find_latest_assignment};
use crate::mail::send::MessageDraft;
use crate::project::Project;
use crate::team::member::TeamMember;
use crate::team::worktree::{require_ancestor, require_clean_head};

define_error_codes! {
    /// A handoff has a head commit, but no base commit and no assignment that supplies one.
    TEAM_HANDOFF_BASE_MISSING: Usage,
    /// The base or the head of a handoff differs from that of its assignment.
    TEAM_HANDOFF_ASSIGNMENT_MISMATCH: Refused,
    /// The head of a handoff is not the commit that the worker has checked out.
    TEAM_HANDOFF_WORKTREE_MISMATCH: Refused,
}

const MISMATCH_HINT: &str = "omit `--base` and `--head`, or tell the lead with `--kind blocked`";

/// Verifies the commits of the handoff `draft`, and fills in those that it omits.
///
/// It writes nothing, so it works inside a sandbox.
pub fn verify_handoff(app: &AppContext, project: &Project, db: &ProjectDb, draft: &mut MessageDraft) -> Result<()> {
    let worker = TeamMember::load_by_name(app, &project.id, &draft.from.name)?;
    let assignment = find_latest_assignment(db, &worker.get_address())?;
    let has_open_assignment = assignment.as_ref().is_some_and(|assignment| !assignment.is_handed_off);
    if draft.base.is_none() && draft.head.is_none() && !has_open_assignment {
        // The handoff answers a question, and refers to no commit.
        return Ok(());
    }
    let workspace = worker.load_workspace(app, project)?;
    let git = workspace.open_checkout(&project.open_git(app)?)?;
    let worktree_head = require_clean_head(&git, &workspace)?;
    let head = draft.head.get_or_insert_with(|| worktree_head.clone());
    if draft.base.is_none() {
        draft.base = assignment.as_ref().map(|assignment| assignment.base.clone());
    }
    let Some(base) = &draft.base else {
        let message = "a handoff with `--head` and no assignment needs `--base`";
        return Err(Diagnostic::new(TEAM_HANDOFF_BASE_MISSING, message).into());
    };
    if let Some(assignment) = &assignment {
        ensure_assignment_matches(assignment, base, head)?;
    }
    if *head != worktree_head {
        let message = format!(
            "the handoff's head is {}, but the worktree's is {}",
            head.as_abbreviated(),
            worktree_head.as_abbreviated()
        );
        return Err(Diagnostic::new(TEAM_HANDOFF_WORKTREE_MISMATCH, message).with_hint(MISMATCH_HINT).into());
    }
    require_ancestor(&git, base, head)
}

fn ensure_assignment_matches(assignment: &Assignment, base: &CommitId, head: &CommitId) -> Result<()> {
    for (field, actual, expected) in [("base", base, Some(&assignment.base)), ("head", head, assignment.head.as_ref())]
    {
        if let Some(expected) = expected
            && expected != actual
        {
            let message = format!(
                "the handoff's {field} is {}, but the assignment's is {}",
                actual.as_abbreviated(),
                expected.as_abbreviated()
            );
            return Err(Diagnostic::new(TEAM_HANDOFF_ASSIGNMENT_MISMATCH, message).with_hint(MISMATCH_HINT).into());
        }
    }
    Ok(())
}
