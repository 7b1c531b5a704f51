//! Fetches the submodule commits that a fetched superproject commit names, as `git fetch` does on demand.
//!
//! git's own recursion would run in each submodule without its guard.

use crate::common::error::{INTERRUPTED, Result, get_error_code};
use crate::git::Git;
use crate::git::config::entries::is_true;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::Submodule;
use crate::git::submodule::repository::PUBLISHED_REF_NAMESPACE;

impl Git {
    /// Fetches the commits that `commit` names and that the primary checkout's submodules lack, from their own remotes.
    ///
    /// A failed fetch is only logged, because the checkout of that submodule reports the missing commit.
    pub(in crate::git) fn fetch_submodules_on_demand(&self, commit: &CommitId) -> Result<()> {
        let is_enabled =
            self.get_setting("fetch.recursesubmodules").is_none_or(|value| value == "on-demand" || is_true(value));
        match &self.policy.primary_checkout {
            Some(root) if is_enabled && root.join(".gitmodules").exists() => {
                self.open_checkout(root)?.fetch_missing_gitlinks(commit)
            }
            _ => Ok(()),
        }
    }

    fn fetch_missing_gitlinks(&self, commit: &CommitId) -> Result<()> {
        let gitlinks = self.list_tree_gitlinks(commit.as_str())?;
        for Submodule { path, checkout, recorded_commit, .. } in self.list_submodules()? {
            let Some(gitlink_commit) = gitlinks.get(&path).filter(|commit| **commit != recorded_commit) else {
                continue;
            };
            match checkout.fetch_commit(gitlink_commit).and_then(|()| checkout.fetch_missing_gitlinks(gitlink_commit)) {
                Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
                Err(error) => log::warn!("cannot fetch {gitlink_commit} of submodule {}: {error:#}", path.display()),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Fetches the default remote if `commit` is missing, and then `commit` itself if no branch there contains it.
    fn fetch_commit(&self, commit: &CommitId) -> Result<()> {
        if self.has_commit_object(commit)? {
            return Ok(());
        }
        self.ensure_transport_approved()?;
        let fetch = self.build_command(["fetch", "--quiet", "--no-write-fetch-head", "--recurse-submodules=no"]);
        fetch.clone().run_checked()?;
        if !self.has_commit_object(commit)? {
            fetch.with_args(["origin", commit.as_str()]).run_checked()?;
            self.pin_commits(PUBLISHED_REF_NAMESPACE, &[commit.clone()].into())?;
        }
        Ok(())
    }
}
