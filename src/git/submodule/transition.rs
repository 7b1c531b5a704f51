//! Moves the submodules of a checkout together with it, from one tree to another.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::text::{format_path_list, quote_shell_path};
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::Submodule;
use crate::git::submodule::gitlinks::TreeChange;
use crate::git::submodule::position::SubmodulePosition;
use crate::git::submodule::report::{SUBMODULE_WOULD_BE_OVERWRITTEN, SubmoduleReport, build_foreign_repository_error};
use crate::git::submodule::sources::SubmoduleSources;
use crate::git::submodule::update::SubmoduleUpdate;

/// What happens to the submodules that are directly in a checkout when it moves. None of it overwrites work.
#[derive(Default)]
struct Transition {
    /// The name of each submodule whose gitlink changes, with its new commit.
    moves: Vec<(String, CommitId)>,
    /// The submodules whose directory is emptied first, because git would leave their files as untracked ones.
    removed: Vec<Submodule>,
    /// The submodules whose directory moves to another path afterwards.
    renamed: Vec<Submodule>,
}

impl Git {
    /// Fails if moving this checkout from the tree-ish `from` to `to` would overwrite work in a submodule.
    pub fn verify_submodule_update(&self, primary_root: &Path, from: &str, to: &str) -> Result<()> {
        if self.may_have_submodules() {
            self.plan_transition(&SubmoduleSources::new(self, primary_root)?, from, to)?;
        }
        Ok(())
    }

    /// Runs `operation`, which moves this checkout from the tree-ish `from` to `to`, and updates the submodules.
    ///
    /// It first does what [`Self::verify_submodule_update`] does. The submodules follow the index that `operation`
    /// leaves, even if it fails.
    pub fn move_with_submodules<T>(
        &self,
        primary_root: &Path,
        from: &str,
        to: &str,
        operation: impl FnOnce() -> Result<T>,
    ) -> Result<(T, SubmoduleReport)> {
        if !self.may_have_submodules() {
            return Ok((operation()?, self.update_submodules(primary_root)?));
        }
        self.run_transition(&SubmoduleSources::new(self, primary_root)?, from, to, operation)
    }

    /// Does what [`Self::move_with_submodules`] does, in a superproject or a submodule with these `sources`.
    pub(super) fn run_transition<T>(
        &self,
        sources: &SubmoduleSources,
        from: &str,
        to: &str,
        operation: impl FnOnce() -> Result<T>,
    ) -> Result<(T, SubmoduleReport)> {
        let transition = self.plan_transition(sources, from, to)?;
        let result = (transition.removed.iter().try_for_each(|submodule| self.empty_submodule(submodule)))
            .and_then(|()| transition.renamed.iter().try_for_each(|submodule| self.absorb_git_dir(submodule).map(drop)))
            .and_then(|()| operation());
        let update = SubmoduleUpdate { checkout: self, sources, verified_moves: &transition.moves, is_rebuild: false };
        let report = update.update_all();
        Ok((result?, report?))
    }

    /// Plans the move from the tree-ish `from` to `to`. Fails if it would overwrite work in a submodule at any depth.
    fn plan_transition(&self, sources: &SubmoduleSources, from: &str, to: &str) -> Result<Transition> {
        let mut transition = Transition::default();
        if !self.may_have_submodules() {
            return Ok(transition);
        }
        let changes = self.list_tree_changes(from, to)?;
        if changes.iter().all(|change| change.old_commit.is_none()) {
            return Ok(transition);
        }
        let (old_names, new_names) = (self.read_submodule_names()?, self.read_names_from_tree(to)?);
        let find_change = |path: &Path| changes.iter().find(|change| change.path == path);
        for gitlink in self.list_gitlinks()?.iter().filter(|gitlink| find_change(&gitlink.path).is_some()) {
            let Some(submodule) = self.open_gitlink(gitlink)? else { continue };
            let path = &gitlink.path;
            let name = old_names.get_name(path);
            let sources = &sources.select_submodule(&name, path);
            let is_replaced = new_names.get_name(path) != name && find_change(Path::new(".gitmodules")).is_some();
            let new_path = new_names.find_path(&name).filter(|new_path| new_path != path);
            let is_path_reused = changes
                .iter()
                .any(|change| !change.is_deleted && (change.path.starts_with(path) || path.starts_with(&change.path)));
            let new_commit = match new_path {
                Some(new_path) if !is_path_reused => find_change(new_path),
                None if !is_replaced => find_change(path),
                _ => None,
            }
            .and_then(|change| change.new_commit.as_ref());
            match new_commit {
                Some(_) if submodule.is_foreign => {} // the update reports it
                Some(commit) => {
                    if self.verify_submodule_move(&submodule, sources, commit)? {
                        transition.moves.push((name, commit.clone()));
                    }
                    transition.renamed.extend(new_path.map(|_| submodule));
                }
                None => {
                    self.verify_submodule_removal(&submodule)?;
                    transition.removed.push(submodule);
                }
            }
        }
        Ok(transition)
    }

    /// Returns whether `submodule` should move to `commit`. It is `false` if it has commits on top of `commit`.
    fn verify_submodule_move(
        &self,
        submodule: &Submodule,
        sources: &SubmoduleSources,
        commit: &CommitId,
    ) -> Result<bool> {
        let checkout = &submodule.checkout;
        let Some(head) = checkout.read_head_commit()?.filter(|head| head != commit) else { return Ok(false) };
        let has_commit = sources.import_commit(checkout, commit)?;
        if self.has_unrecorded_commits(submodule)? && !checkout.contains_commit(commit, &head)? {
            if *commit == submodule.recorded_commit || checkout.contains_commit(&head, commit)? {
                return Ok(false);
            }
            return Err(build_unrecorded_commits_error(checkout));
        }
        if has_commit {
            checkout.ensure_no_paused_operation(&format!("submodule {}", sources.get_full_path().display()))?;
            let changes = checkout.list_tree_changes(head.as_str(), commit.as_str())?;
            ensure_no_obstructing_files(checkout, checkout.list_overwritten_files(&changes)?)?;
            checkout.plan_transition(sources, head.as_str(), commit.as_str())?;
        }
        Ok(true)
    }

    /// Fails unless every file of `submodule` can be checked out again. Ignored files would become untracked ones.
    pub(super) fn verify_submodule_removal(&self, submodule: &Submodule) -> Result<()> {
        let checkout = &submodule.checkout;
        if submodule.is_foreign {
            return Err(build_foreign_repository_error(checkout.get_working_directory()));
        }
        if self.has_unrecorded_commits(submodule)? {
            return Err(build_unrecorded_commits_error(checkout));
        }
        let scan = checkout.scan_status(true)?;
        let changed_paths = scan.status.changes.into_iter().map(|change| change.path);
        let paths = changed_paths.chain(scan.ignored_paths).chain(checkout.list_hidden_edits()?).collect();
        ensure_no_obstructing_files(checkout, paths)
    }

    fn has_unrecorded_commits(&self, submodule: &Submodule) -> Result<bool> {
        Ok(matches!(self.classify_submodule(submodule)?, SubmodulePosition::Changed | SubmodulePosition::Diverged))
    }

    /// Returns the edited, untracked and ignored files of this checkout that `changes` would replace.
    fn list_overwritten_files(&self, changes: &[TreeChange]) -> Result<Vec<PathBuf>> {
        let mut edited_paths = BTreeSet::from_iter(self.list_hidden_edits()?);
        edited_paths.extend(self.get_status()?.changes.into_iter().map(|change| change.path));
        let deleted_paths: BTreeSet<&Path> =
            changes.iter().filter(|change| change.is_deleted).map(|change| change.path.as_path()).collect();
        let is_file = |path: &Path| {
            self.get_working_directory().join(path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir())
        };
        let is_overwritten = |change: &&TreeChange| {
            if change.is_added {
                change.path.ancestors().any(is_file)
                    && !change.path.ancestors().any(|path| deleted_paths.contains(path))
            } else {
                change.old_commit.is_none() && edited_paths.contains(&change.path)
            }
        };
        Ok(changes.iter().filter(is_overwritten).map(|change| change.path.clone()).collect())
    }
}

fn ensure_no_obstructing_files(checkout: &Git, paths: Vec<PathBuf>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let directory = checkout.get_working_directory().display();
    let message = format!("uncommitted files in submodule {directory} block its update: {}", format_path_list(&paths));
    let hint = "commit, stash or move them, then run the command again";
    Err(Diagnostic::new(SUBMODULE_WOULD_BE_OVERWRITTEN, message).with_hint(hint).into())
}

fn build_unrecorded_commits_error(checkout: &Git) -> Error {
    let directory = checkout.get_working_directory();
    let message = format!("submodule {} is at a commit that its superproject does not record", directory.display());
    let hint = format!(
        "commit it in the superproject, or keep it with `git -C {} branch NAME` and run `git submodule update`",
        quote_shell_path(directory)
    );
    Diagnostic::new(SUBMODULE_WOULD_BE_OVERWRITTEN, message).with_hint(hint).into()
}
