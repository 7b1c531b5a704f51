//! Computes and stores the conflict forecast of a project.

use std::collections::{BTreeMap, HashMap};

use crate::common::error::{Error, Result};
use crate::common::id::{AttemptGroupId, WorkspaceId};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::git::refs::Branch;
use crate::git::temporary_objects::TemporaryObjectStore;
use crate::merge::conflicts::detector::{ConflictDetector, DetectedConflict, DetectionResults};
use crate::merge::conflicts::order::suggest_merge_order;
use crate::merge::conflicts::persistence;
use crate::merge::conflicts::persistence::StoredConflict;
use crate::project::Project;
use crate::workspace::{Workspace, WorkspacePhase, attempts};

/// The conflicts that merging a project's workspaces would cause.
pub struct ConflictForecast {
    pub conflicts: Vec<StoredConflict>,
    /// The workspaces with changes, in the suggested merge order. Attempts that await a pick are omitted.
    pub merge_order: Vec<Name>,
    /// The workspaces that could not be inspected.
    pub workspace_errors: Vec<(Workspace, Error)>,
}

/// Computes the forecast from the current files and refs, and stores it.
pub fn compute_conflict_forecast(app: &AppContext, project: &Project) -> Result<ConflictForecast> {
    let git = project.open_git(app)?;
    let last_merge_id = persistence::get_last_merge_id(app)?;
    let (refs, worktrees) = git.read_refs_and_worktrees()?;
    let attempt_group_ids = attempts::load_attempt_group_ids(app, project)?;
    let object_store = TemporaryObjectStore::new(&git)?;
    let workspaces = Workspace::list_for_project(app, project)?;
    let detector = ConflictDetector {
        git: &git,
        refs: &refs,
        worktrees: &worktrees,
        object_store: &object_store,
        attempt_group_ids: &attempt_group_ids,
        primary_workspace: workspaces.iter().find(|workspace| workspace.is_primary()),
    };
    let mut results = DetectionResults::default();
    for (target, workspaces) in group_by_target(&workspaces) {
        detector.detect_conflicts(target, &workspaces, &mut results)?;
    }
    persistence::replace_conflicts(app, project, &results, last_merge_id)?;
    let merge_order = compute_merge_order(results.changed_workspaces, &results.conflicts, &attempt_group_ids);
    Ok(ConflictForecast {
        conflicts: persistence::load_conflicts(app, Some(&project.id))?,
        merge_order,
        workspace_errors: results.workspace_errors,
    })
}

/// Groups the live workspaces by the branch that they merge into.
fn group_by_target(workspaces: &[Workspace]) -> BTreeMap<&Branch, Vec<&Workspace>> {
    let mut workspaces_by_target: BTreeMap<&Branch, Vec<&Workspace>> = BTreeMap::new();
    for workspace in workspaces {
        if workspace.phase == WorkspacePhase::Live
            && let Some(branch_info) = &workspace.branch_info
        {
            workspaces_by_target.entry(&branch_info.base.target).or_default().push(workspace);
        }
    }
    workspaces_by_target
}

fn compute_merge_order(
    mut workspaces: Vec<Workspace>,
    conflicts: &[DetectedConflict],
    attempt_group_ids: &HashMap<WorkspaceId, AttemptGroupId>,
) -> Vec<Name> {
    let is_awaiting_pick = |id: &WorkspaceId| {
        let group_id = attempt_group_ids.get(id);
        attempt_group_ids.iter().any(|(other_id, other_group_id)| other_id != id && group_id == Some(other_group_id))
    };
    workspaces.retain(|workspace| !is_awaiting_pick(&workspace.id));
    workspaces.sort_by_key(|workspace| workspace.created_at);
    let ids: Vec<&WorkspaceId> = workspaces.iter().map(|workspace| &workspace.id).collect();
    let id_pairs: Vec<_> = conflicts.iter().map(DetectedConflict::get_sorted_ids).collect();
    suggest_merge_order(&ids, &id_pairs).into_iter().map(|index| workspaces[index].name.clone()).collect()
}
