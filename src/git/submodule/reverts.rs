//! Detects a stale submodule that git itself has staged or committed, as `git add --all` and `git commit --all` do.
//!
//! Such a gitlink goes back from a commit that the submodule never had checked out, so nobody chose to leave that one.

use std::path::Path;

use crate::common::error::{Diagnostic, Result};
use crate::common::text::quote_shell_path;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::Submodule;
use crate::git::submodule::gitlinks::TreeChange;
use crate::git::submodule::position::SubmodulePosition;
use crate::git::submodule::report::SUBMODULE_DIVERGED;

impl Git {
    /// Resets each staged gitlink that only records a stale submodule to the commit that `HEAD` has, at any depth.
    pub(super) fn unstage_stale_gitlinks(&self) -> Result<()> {
        let submodules = self.list_submodules()?;
        if submodules.is_empty() || self.read_head_commit()?.is_none() {
            return Ok(());
        }
        let mut committed_gitlinks = self.list_tree_gitlinks("HEAD")?;
        for submodule in submodules.into_iter().filter(|submodule| !submodule.is_foreign) {
            submodule.checkout.unstage_stale_gitlinks()?;
            let staged_commit = submodule.recorded_commit.clone();
            let Some(recorded_commit) = committed_gitlinks.remove(&submodule.path) else { continue };
            let submodule = Submodule { recorded_commit, ..submodule };
            if submodule.recorded_commit != staged_commit
                && submodule.checkout.read_head_commit()? == Some(staged_commit)
                && self.classify_submodule(&submodule)? == SubmodulePosition::Stale
            {
                self.build_command(["update-index", "--cacheinfo", "160000", submodule.recorded_commit.as_str()])
                    .with_arg(&submodule.path)
                    .run_checked()?;
            }
        }
        Ok(())
    }

    /// Returns whether a recent commit of `tip` has moved the gitlink at `path` away from `gitlink`.
    fn has_left_gitlink(&self, tip: &CommitId, path: &Path, gitlink: &CommitId) -> Result<bool> {
        let commits = self
            .build_command(["rev-list", "--max-count=100", tip.as_str(), "--"])
            .with_arg(path)
            .with_env_variable("GIT_LITERAL_PATHSPECS", "1")
            .capture_text()?;
        Ok(self
            .diff_commits_at_path(path, commits + "\n")?
            .iter()
            .any(|change| change.old_commit.as_ref() == Some(gitlink)))
    }

    /// Fails if a gitlink goes back between `old_tip` and `new_tip` because this checkout committed a stale submodule.
    pub(super) fn ensure_no_stale_gitlink_committed(&self, old_tip: &CommitId, new_tip: &CommitId) -> Result<()> {
        for TreeChange { path, old_commit, new_commit, .. } in
            self.list_tree_changes(old_tip.as_str(), new_tip.as_str())?
        {
            let Some((old_commit, new_commit)) = old_commit.zip(new_commit) else { continue };
            let Some(checkout) = self.open_submodule(&path)? else { continue };
            let submodule_reflog = checkout.read_head_reflog()?;
            let was_checked_out = |commit: &CommitId| submodule_reflog.iter().any(|entry| entry.commit == *commit);
            if was_checked_out(&old_commit) || !was_checked_out(&new_commit) {
                continue;
            }
            // A descendant keeps the update, unless the base has had that descendant and has downgraded from it.
            if checkout.contains_commit(&new_commit, &old_commit)?
                && !self.has_left_gitlink(old_tip, &path, &new_commit)?
            {
                continue;
            }
            // `git revert` and `git cherry-pick` take a gitlink from history, so they change it deliberately.
            let own_commits = self
                .build_command(["log", "--walk-reflogs", "--no-show-signature", "--format=%H"])
                .with_args(["--basic-regexp", "--grep-reflog=^commit", "HEAD", "--"])
                .capture_text()?;
            let changes = self.diff_commits_at_path(&path, own_commits + "\n")?;
            let is_stale_revert = |change: &TreeChange| {
                change.new_commit.as_ref().is_some_and(was_checked_out)
                    && change.old_commit.as_ref().is_some_and(|commit| !was_checked_out(commit))
            };
            if changes.iter().any(is_stale_revert) {
                let directory = quote_shell_path(checkout.get_working_directory());
                let message = format!(
                    "submodule {} was committed while it was stale, so the merge would revert its update to {}",
                    path.display(),
                    old_commit.as_abbreviated()
                );
                let hint = format!(
                    "run `git -C {directory} switch --detach {old_commit}`; then merge the submodule's own commits, if it \
                     has any, and commit, or run `git -C {directory} checkout -` if the change is intended"
                );
                return Err(Diagnostic::new(SUBMODULE_DIVERGED, message).with_hint(hint).into());
            }
        }
        Ok(())
    }
}
