//! Stacks: workspaces that are based on other workspaces.

use std::collections::BTreeMap;

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::transport::RemoteBranch;
use crate::pull_request::record::PullRequestRecord;
use crate::workspace::Workspace;
use crate::workspace::base::follow::follow_forge_merges;
use crate::workspace::base::forge_merge::record_forge_merge_fetched;

/// Finds the workspace whose branch is the base of `workspace`. It can be a removed one.
///
/// A branch that inspan did not create can be a long-lived one, so it counts only if it has a pull request.
pub fn find_parent_workspace(app: &AppContext, workspace: &Workspace) -> Result<Option<Workspace>> {
    let Some(parent) = workspace.find_parent(app)? else { return Ok(None) };
    let is_stack_member =
        parent.require_branch_info()?.is_owned || PullRequestRecord::find_for_workspace(app, &parent.id)?.is_some();
    Ok(is_stack_member.then_some(parent))
}

/// Lists `workspace`, its parent, and so on down to the one that is based on no workspace.
pub fn list_stack(app: &AppContext, workspace: &Workspace) -> Result<Vec<Workspace>> {
    let mut stack = vec![workspace.clone()];
    while let Some(parent) = find_parent_workspace(app, &stack[stack.len() - 1])?
        && stack.iter().all(|member| member.id != parent.id)
    {
        stack.push(parent);
    }
    Ok(stack)
}

/// Moves each of `workspaces` after those of them that it is stacked on, and otherwise keeps their order.
pub fn sort_parents_first(app: &AppContext, workspaces: Vec<Workspace>) -> Result<Vec<Workspace>> {
    if workspaces.len() < 2 {
        return Ok(workspaces);
    }
    let mut sorted_workspaces: Vec<Workspace> = Vec::new();
    for workspace in &workspaces {
        for member in list_stack(app, workspace)?.into_iter().rev() {
            let has_member = |others: &[Workspace]| others.iter().any(|other| other.id == member.id);
            if has_member(&workspaces) && !has_member(&sorted_workspaces) {
                sorted_workspaces.push(member);
            }
        }
    }
    Ok(sorted_workspaces)
}

/// Fetches each branch that a forge has merged one of `workspaces` into, once for each merge. The merged workspace and
/// those that are stacked on it then have that branch as their base.
pub fn fetch_forge_merges(app: &AppContext, git: &Git, workspaces: &[Workspace]) -> Result<()> {
    let mut merges_by_branch: BTreeMap<RemoteBranch, Vec<_>> = BTreeMap::new();
    for Workspace { id, project, .. } in workspaces {
        if let Some(merge) = Workspace::load_by_id(app, project, id)?.forge_merge.filter(|merge| !merge.is_fetched)
            && let Some(branch) = RemoteBranch::from_tracking_ref(&merge.base_ref)
        {
            merges_by_branch.entry(branch).or_default().push((id, merge));
        }
    }
    for (branch, merges) in &merges_by_branch {
        if git.fetch_branch_if_present(branch)?.is_some() {
            merges.iter().try_for_each(|(id, merge)| record_forge_merge_fetched(app, id, merge))?;
        }
    }
    match workspaces.first() {
        Some(first) if !merges_by_branch.is_empty() || workspaces.iter().any(|it| it.forge_merge.is_some()) => {
            follow_forge_merges(app, &first.project)
        }
        _ => Ok(()),
    }
}
