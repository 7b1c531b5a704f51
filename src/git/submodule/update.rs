//! Brings the submodules of a checkout to the commits that its index records, except those that hold work.

use std::path::Path;

use rayon::prelude::*;

use crate::common::error::{Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::git::Git;
use crate::git::hooks::GitOperation;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::Submodule;
use crate::git::submodule::gitlinks::Gitlink;
use crate::git::submodule::populate::EmptySubmodule;
use crate::git::submodule::position::SubmodulePosition;
use crate::git::submodule::report::{SubmoduleReport, build_foreign_repository_error, build_missing_commit_error};
use crate::git::submodule::sources::SubmoduleSources;

/// The parameters of an update of the submodules that are directly in one checkout.
#[derive(Clone, Copy)]
pub(super) struct SubmoduleUpdate<'a> {
    pub checkout: &'a Git,
    pub sources: &'a SubmoduleSources,
    /// The names of the submodules that were verified to hold no unrecorded commits, each with its new commit.
    pub verified_moves: &'a [(String, CommitId)],
    /// Also writes the missing files of submodules that are checked out.
    pub is_rebuild: bool,
}

impl Git {
    /// Checks out the initialized submodules that are empty, and moves the stale ones, at any depth.
    ///
    /// It is idempotent, and overwrites no work. `primary_root` is the directory of the project's primary checkout.
    pub fn update_submodules(&self, primary_root: &Path) -> Result<SubmoduleReport> {
        self.update_top_level_submodules(primary_root, None, false)
    }

    /// Does what [`Self::update_submodules`] does, also for the submodules that only `template_root` has checked out.
    pub fn update_submodules_like(&self, primary_root: &Path, template_root: &Path) -> Result<SubmoduleReport> {
        self.update_top_level_submodules(primary_root, Some(template_root), false)
    }

    /// Does what [`Self::update_submodules`] does in a checkout whose files were deleted, and writes the missing ones.
    pub fn rebuild_submodules(&self, primary_root: &Path) -> Result<SubmoduleReport> {
        self.repair_submodule_links()?;
        self.update_top_level_submodules(primary_root, None, true)
    }

    /// Detaches `HEAD` at `commit`, and keeps uncommitted changes. It fails if it would overwrite a file.
    pub fn switch_detached(&self, commit: &CommitId) -> Result<()> {
        let arguments = ["switch", "--quiet", "--detach", "--no-overwrite-ignore", commit.as_str()];
        self.run_operation(GitOperation::Checkout, self.with_submodules_guarded()?.build_command(arguments))
    }

    fn update_top_level_submodules(
        &self,
        primary_root: &Path,
        template_root: Option<&Path>,
        is_rebuild: bool,
    ) -> Result<SubmoduleReport> {
        if !self.may_have_submodules() {
            return Ok(SubmoduleReport::default());
        }
        let mut sources = SubmoduleSources::new(self, primary_root)?;
        sources.template_directory = template_root.map(Path::to_owned);
        SubmoduleUpdate { checkout: self, sources: &sources, verified_moves: &[], is_rebuild }.update_all()
    }
}

impl SubmoduleUpdate<'_> {
    /// Updates the submodules in parallel. The failure of one is reported, and does not stop the others.
    pub fn update_all(self) -> Result<SubmoduleReport> {
        let mut report = SubmoduleReport::default();
        if !self.checkout.may_have_submodules() {
            return Ok(report);
        }
        let mut gitlinks = self.checkout.list_gitlinks()?;
        let names = self.checkout.read_submodule_names()?;
        if self.checkout.git_dir != self.sources.primary.git_dir {
            let used_names: Vec<String> = gitlinks.iter().map(|gitlink| names.get_name(&gitlink.path)).collect();
            self.checkout.delete_orphaned_submodules(&used_names)?;
        }
        gitlinks.retain(|gitlink| self.checkout.find_submodule_directory(&gitlink.path).is_some());
        let results: Vec<_> =
            gitlinks.par_iter().map(|gitlink| self.update_one(gitlink, &names.get_name(&gitlink.path))).collect();
        for (Gitlink { path, .. }, result) in gitlinks.into_iter().zip(results) {
            match result {
                Ok(Some(nested_report)) => report.add_nested_report(&path, nested_report),
                Ok(None) => report.uninitialized_paths.push(path),
                Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
                Err(error) => report.failures.push((path, Diagnostic::from_error(&error))),
            }
        }
        Ok(report)
    }

    /// Returns the report of the submodule's own submodules, or `None` if it is not initialized.
    fn update_one(self, gitlink: &Gitlink, name: &str) -> Result<Option<SubmoduleReport>> {
        let Self { checkout: parent, is_rebuild, .. } = self;
        let sources = &self.sources.select_submodule(name, &gitlink.path);
        let submodule = match parent.open_gitlink(gitlink)? {
            Some(submodule) => submodule,
            None => match (EmptySubmodule { parent, gitlink, name, sources, is_rebuild }).populate_directory()? {
                Some(submodule) => submodule,
                None => return Ok(None),
            },
        };
        let checkout = &submodule.checkout;
        if is_rebuild && !submodule.is_foreign {
            checkout.write_missing_files()?;
        }
        match self.find_outdated_head(&submodule, name, sources)? {
            Some(head) => {
                let commit = gitlink.commit.as_str();
                checkout.ensure_no_paused_operation(&format!("submodule {}", sources.get_full_path().display()))?;
                checkout.ensure_no_filters_in_commit(&gitlink.commit)?;
                let switch = || checkout.switch_detached(&gitlink.commit);
                Ok(Some(checkout.run_transition(sources, head.as_str(), commit, switch)?.1))
            }
            None if submodule.is_foreign => Ok(Some(SubmoduleReport::default())),
            None => SubmoduleUpdate { checkout, sources, verified_moves: &[], is_rebuild }.update_all().map(Some),
        }
    }

    /// Returns the `HEAD` of `submodule` if it should move to its gitlink's commit, which is then available in it.
    fn find_outdated_head(
        self,
        submodule: &Submodule,
        name: &str,
        sources: &SubmoduleSources,
    ) -> Result<Option<CommitId>> {
        let Submodule { checkout, recorded_commit, conflicting_commits, is_foreign, .. } = submodule;
        let Some(head) = checkout.read_head_commit()?.filter(|head| head != recorded_commit) else { return Ok(None) };
        if !conflicting_commits.is_empty() {
            return Ok(None);
        }
        let has_commit = !is_foreign && sources.import_commit(checkout, recorded_commit)?;
        let is_verified = self.verified_moves.iter().any(|(other, commit)| other == name && commit == recorded_commit);
        if !is_verified && self.checkout.classify_submodule(submodule)? != SubmodulePosition::Stale {
            Ok(None)
        } else if *is_foreign {
            Err(build_foreign_repository_error(checkout.get_working_directory()))
        } else if has_commit {
            Ok(Some(head))
        } else {
            Err(build_missing_commit_error(&sources.get_full_path(), recorded_commit, &checkout.git_dir))
        }
    }
}
