//! Undoes the last merge of a project or of one workspace.

use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::merge::history::{MergeRecord, find_last_merge};
use crate::merge::undo::undo_merge;
use crate::project::Project;
use crate::service::context::RequestContext;

define_error_codes! {
    /// inspan has no record of a merge that could be undone.
    MERGE_NOT_FOUND: Failed,
}

/// The merge whose undo the user is asked to confirm.
pub struct MergeUndoPlan {
    project: Project,
    pub record: MergeRecord,
}

/// Selects the last merge of the one workspace in `names`, or of the project if `names` is empty.
pub fn plan_merge_undo(context: &RequestContext, names: &[String]) -> Result<MergeUndoPlan> {
    let name = match names {
        [] => None,
        [name] => Some(name.as_str()),
        _ => {
            let message = format!("--undo accepts at most one workspace, but {} were given", names.len());
            return Err(Diagnostic::new(INVALID_ARGUMENT, message).into());
        }
    };
    let project = context.resolve_project()?;
    let Some(record) = find_last_merge(context.get_app()?, &project, name)? else {
        let message = match name {
            Some(name) => format!("there is no merge of `{name}` to undo"),
            None => "there is no merge to undo".into(),
        };
        return Err(Diagnostic::new(MERGE_NOT_FOUND, message).into());
    };
    Ok(MergeUndoPlan { project, record })
}

/// Undoes the planned merge and returns its record. Fails if the target has moved or the merge has been pushed.
pub fn execute_merge_undo(context: &RequestContext, plan: MergeUndoPlan) -> Result<MergeRecord> {
    undo_merge(context.get_app()?, &plan.project, &plan.record)?;
    Ok(plan.record)
}
