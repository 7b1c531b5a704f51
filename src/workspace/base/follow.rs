//! Updates the bases of workspaces after their branches were renamed, rewritten or merged.
//!
//! Most commands call it, so it starts git only if a ref has done more than advance since a workspace observed it.

use std::collections::HashMap;

use rusqlite::params;

use crate::common::error::{Context, Result};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::ref_files::RefFileReader;
use crate::git::refs::{CommitId, RefSnapshot};
use crate::project::Project;
use crate::workspace::base::fork_point::{Rewrite, RewriteDetector, RewriteEffect};
use crate::workspace::base::successor::{Successor, SuccessorSearch};
use crate::workspace::base::types::{Base, ForgeMerge, RefTips, collect_ref_tips};
use crate::workspace::{BranchInfo, Workspace, WorkspacePhase};

/// Selects the workspaces that have a base, and the removed ones whose branch is a base. Newer records come first.
const SELECTION_SQL: &str = "branch IS NOT NULL
    AND (phase != 'removed' OR branch IN (SELECT target FROM workspaces WHERE project = ?1 AND phase != 'removed'))
    ORDER BY created_at DESC";

/// Updates the base of each live or shelved workspace of `project`. It takes no lock.
pub fn follow_bases(app: &AppContext, project: &Project) -> Result<()> {
    update_bases(app, project, false)
}

/// Updates the bases like [`follow_bases`], after the record of a forge's merge has changed, which moves no ref.
pub fn follow_forge_merges(app: &AppContext, project: &Project) -> Result<()> {
    update_bases(app, project, true)
}

fn update_bases(app: &AppContext, project: &Project, have_merges_changed: bool) -> Result<()> {
    let workspaces = Workspace::select_where(app, project, SELECTION_SQL, [&project.id])?;
    let mut updates = Vec::new();
    let mut changed_workspaces = Vec::new();
    let mut comparer =
        TipComparer { reader: RefFileReader::open_repository(&project.common_dir), ..Default::default() };
    for workspace in &workspaces {
        let (WorkspacePhase::Live | WorkspacePhase::Shelved, Some(BranchInfo { base, .. })) =
            (workspace.phase, &workspace.branch_info)
        else {
            continue;
        };
        let has_new_merge = have_merges_changed && iter_forge_merges(workspace, base, &workspaces).next().is_some();
        match comparer.read_advanced_tips(workspace, base, &workspaces).filter(|_| !has_new_merge) {
            Some(observed_tips) if observed_tips == base.observed_tips => {}
            Some(observed_tips) => updates.push((workspace, Base { observed_tips, ..base.clone() })),
            None => changed_workspaces.push(workspace),
        }
    }
    if !changed_workspaces.is_empty() {
        let git = &project.open_git(app)?;
        let refs = &git.read_refs()?;
        let mut follower = BaseFollower { app, git, refs, detector: RewriteDetector::new(git, refs) };
        for workspace in changed_workspaces {
            let base = follower.compute_current_base(workspace, &workspaces)?;
            if base != workspace.require_branch_info()?.base {
                updates.push((workspace, base));
            }
        }
    }
    if updates.is_empty() {
        return Ok(());
    }
    // After a power failure, the next command makes the same observation.
    let store_updates = || updates.iter().try_for_each(|(workspace, base)| workspace.update_base(app, base));
    app.state_db.run_without_sync(|| app.state_db.run_transaction(store_updates))?;
    for (workspace, base) in &updates {
        workspace.record_base_change(app, base)?;
    }
    Ok(())
}

impl Workspace {
    /// Records an event if `new_base` has another source than the base in this record.
    pub fn record_base_change(&self, app: &AppContext, new_base: &Base) -> Result<()> {
        let old_base = &self.require_branch_info()?.base;
        if new_base.source != old_base.source {
            self.record_event(app, "base-changed", &format!("from {} to {}", old_base.get_name(), new_base.get_name()));
        }
        Ok(())
    }
}

/// Updates the bases of the workspace's project, and returns the workspace's current record.
pub fn reload_with_current_base(app: &AppContext, workspace: &Workspace) -> Result<Workspace> {
    follow_bases(app, &workspace.project)?;
    Workspace::load_by_id(app, &workspace.project, &workspace.id)
}

/// Compares observed tips with the ref files, and reads each ref and reflog once.
#[derive(Default)]
struct TipComparer<'a> {
    reader: Option<RefFileReader<'a>>,
    current_tips: RefTips,
    /// Whether a ref has only advanced from an observed tip.
    has_advanced: HashMap<(String, CommitId), bool>,
}

impl TipComparer<'_> {
    /// Returns the current tips of the refs of `base`, or `None` if they may have changed the base.
    fn read_advanced_tips(&mut self, workspace: &Workspace, base: &Base, workspaces: &[Workspace]) -> Option<RefTips> {
        let reader = self.reader.as_ref()?;
        let mut tips = RefTips::new();
        for name in list_watched_refs(workspace, base, workspaces) {
            let observed_tip = base.observed_tips.get(&name)?;
            let tip = self.current_tips.entry(name.clone()).or_insert_with(|| reader.read_ref(&name));
            if tip != observed_tip {
                let (old_tip, new_tip) = observed_tip.as_ref().zip(tip.as_ref())?;
                let entry = self.has_advanced.entry((name.clone(), old_tip.clone()));
                let has_advanced = *entry.or_insert_with(|| reader.has_only_advanced(&name, old_tip, new_tip));
                // The new commits may have merged a retired parent, or may include a forge's merge.
                if !has_advanced
                    || find_retired_parent(base, workspaces).is_some()
                    || iter_forge_merges(workspace, base, workspaces).next().is_some()
                {
                    return None;
                }
            }
            tips.insert(name, tip.clone());
        }
        Some(tips)
    }
}

/// Lists the refs whose change can change `base`: its own, those that a forge has merged into, and those that a
/// retired parent may get merged into.
fn list_watched_refs(workspace: &Workspace, base: &Base, workspaces: &[Workspace]) -> Vec<String> {
    let mut ref_names = base.list_ref_names();
    ref_names.extend(iter_forge_merges(workspace, base, workspaces).map(|merge| merge.base_ref.clone()));
    if let Some(parent_info) = find_retired_parent(base, workspaces).and_then(|parent| parent.branch_info.as_ref()) {
        ref_names.extend(parent_info.base.list_ref_names());
    }
    ref_names
}

/// Returns the merges by a forge of `workspace` and of the workspace that has the branch of `base`.
fn iter_forge_merges<'a>(
    workspace: &'a Workspace,
    base: &Base,
    workspaces: &'a [Workspace],
) -> impl Iterator<Item = &'a ForgeMerge> {
    let parent_merge = find_branch_owner(base, workspaces).and_then(|parent| parent.forge_merge.as_ref());
    workspace.forge_merge.iter().chain(parent_merge)
}

/// Finds the newest workspace that has the branch of `base`.
fn find_branch_owner<'a>(base: &Base, workspaces: &'a [Workspace]) -> Option<&'a Workspace> {
    workspaces.iter().find(|workspace| workspace.branch_info.as_ref().is_some_and(|info| info.branch == base.target))
}

/// Finds the shelved or removed workspace that created the branch of `base`, unless a newer workspace has that branch.
fn find_retired_parent<'a>(base: &Base, workspaces: &'a [Workspace]) -> Option<&'a Workspace> {
    let parent = find_branch_owner(base, workspaces)?;
    let parent_info = parent.branch_info.as_ref()?;
    let is_retired =
        matches!(parent.phase, WorkspacePhase::Shelved | WorkspacePhase::Removing | WorkspacePhase::Removed);
    (is_retired && parent_info.is_owned && !parent_info.is_own_target()).then_some(parent)
}

struct BaseFollower<'a> {
    app: &'a AppContext,
    git: &'a Git,
    refs: &'a RefSnapshot,
    detector: RewriteDetector<'a>,
}

impl BaseFollower<'_> {
    fn compute_current_base(&mut self, workspace: &Workspace, workspaces: &[Workspace]) -> Result<Base> {
        let Self { app, git, refs, .. } = *self;
        let branch_info = workspace.require_branch_info()?;
        let old_base = &branch_info.base;
        let retired_parent = find_retired_parent(old_base, workspaces);
        let merged_parent = find_branch_owner(old_base, workspaces)
            .filter(|parent| parent.forge_merge.is_some() && parent.can_be_parent(app));
        let successor =
            SuccessorSearch { app, git, refs, workspace, retired_parent, merged_parent }.find_successor()?;

        let mut forge_merged_tips = Vec::new();
        let (mut base, mut rewrites) = match successor {
            None => (old_base.clone(), self.list_rewrites(workspace, old_base)?),
            Some(Successor::Renamed(base)) => {
                let sql = "UPDATE merges SET target = ? WHERE project = ? AND target = ?";
                app.state_db.execute_statement(sql, params![base.target, workspace.project.id, old_base.target])?;
                let rewrites = self.list_rewrites(workspace, &base)?;
                (base, rewrites)
            }
            Some(Successor::MergedInto { base, old_tip }) => {
                let mut rewrites = self.list_rewrites(workspace, old_base)?;
                let current_tip = base.find_source_tip(refs).context("the new base has no commit")?;
                rewrites.push(Rewrite::new(vec![old_tip], current_tip));
                (base, rewrites)
            }
            Some(Successor::MergedByForge { base, merged_tips }) => {
                forge_merged_tips = merged_tips;
                (base, self.list_rewrites(workspace, old_base)?)
            }
        };
        base.rewritten_fork_point.clone_from(&old_base.rewritten_fork_point);
        for rewrite in rewrites.iter_mut().filter(|rewrite| !rewrite.replaced_tips.is_empty()) {
            rewrite.replaced_tips.extend(base.rewritten_fork_point.clone());
            match rewrite.determine_effect(git, workspace, refs)? {
                RewriteEffect::Unaffected => {}
                RewriteEffect::ForkPointRewritten(fork_point) => base.rewritten_fork_point = Some(fork_point),
                RewriteEffect::OwnWorkDropped => base.rewritten_fork_point = None,
            }
        }
        // Unlike a rewrite, a merge by a forge also replaces the workspace's own commits.
        if !forge_merged_tips.is_empty()
            && let (Some(head), Some(base_tip)) = (refs.get_branch_tip(&branch_info.branch), base.find_source_tip(refs))
        {
            forge_merged_tips.extend(base.find_rewritten_fork_point(git, &base_tip, head)?.cloned());
            if let Some(fork_point) = git.find_merge_base(head, &forge_merged_tips)?
                && !git.is_ancestor(&fork_point, &base_tip)?
            {
                base.rewritten_fork_point = Some(fork_point);
            }
        }
        let mut observed_tips = collect_ref_tips(list_watched_refs(workspace, &base, workspaces), refs);
        // The last tip of a deleted base is still needed to find its fork point and its successor.
        if let Some(tip @ None) = observed_tips.get_mut(&base.source) {
            *tip = workspace.find_last_base_tip(app, git)?;
        }
        base.observed_tips = observed_tips;
        Ok(base)
    }

    /// Lists what each ref of `base` has lost since `workspace` observed it, possibly under another name.
    fn list_rewrites(&mut self, workspace: &Workspace, base: &Base) -> Result<Vec<Rewrite>> {
        let branch_info = workspace.require_branch_info()?;
        let old_base = &branch_info.base;
        let mut rewrites = Vec::new();
        for ref_name in base.list_ref_names().iter().filter(|name| **name != branch_info.branch.to_ref_name()) {
            let old_name =
                if *ref_name == base.target.to_ref_name() { &old_base.target.to_ref_name() } else { ref_name };
            let earlier_tip = match old_base.observed_tips.get(old_name) {
                Some(tip) => tip.clone(),
                // A record of version 0.2.0 has no observed tips. Its start is of use only if the ref was once there.
                None if *ref_name == old_base.source => self.find_start_on_ref(workspace, ref_name)?,
                None => None,
            };
            if let Some(earlier_tip) = earlier_tip {
                rewrites.extend(self.detector.detect_rewrite(ref_name, &earlier_tip)?);
            }
        }
        Ok(rewrites)
    }

    fn find_start_on_ref(&self, workspace: &Workspace, ref_name: &str) -> Result<Option<CommitId>> {
        let Some(start) = workspace.find_start_commit(self.app)? else { return Ok(None) };
        let was_on_ref = self.refs.get_commit(ref_name).is_some_and(|tip| *tip != start)
            && self.git.read_reflog(ref_name)?.iter().any(|update| update.commit == start);
        Ok(was_on_ref.then_some(start))
    }
}
