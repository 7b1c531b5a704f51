//! Commits the work inside submodules, and stages only the gitlinks that someone changed.

use std::ffi::OsString;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::text::quote_shell_path;
use crate::git::Git;
use crate::git::submodule::discovery::Submodule;
use crate::git::submodule::position::SubmodulePosition;
use crate::git::submodule::report::{
    SUBMODULE_DIVERGED, SUBMODULE_NOT_UPDATED, SubmoduleReport, build_foreign_repository_error,
};
use crate::process::Command;

impl Git {
    /// Calls `commit` for each submodule that has uncommitted changes, innermost first.
    ///
    /// Stale submodules are updated before, so that the new commits descend from the recorded ones. If one submodule
    /// cannot be committed, it fails before it calls `commit` for any.
    pub fn commit_submodule_changes(
        &self,
        primary_root: &Path,
        commit: &mut dyn FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        self.unstage_stale_gitlinks()?;
        let report = self.update_submodules(primary_root)?;
        self.list_changed_submodules(&report)?.iter().try_for_each(commit)
    }

    /// Stages every change, as `git add --all` does, except the gitlinks of stale submodules.
    pub fn stage_all_changes(&self) -> Result<()> {
        let mut exclusions = Vec::new();
        let mut index_info = Vec::new();
        for submodule in self.list_submodules()? {
            match self.classify_submodule(&submodule)? {
                SubmodulePosition::Current => {}
                SubmodulePosition::Stale => {
                    exclusions.push(OsString::from_iter([":(exclude,literal)".as_ref(), submodule.path.as_os_str()]));
                }
                // `git add` can skip a submodule that has `ignore = all`.
                SubmodulePosition::Changed => {
                    if let Some(head) = submodule.checkout.resolve_commit("HEAD")? {
                        index_info.extend(format_index_entry(&submodule, head.as_str()));
                    }
                }
                SubmodulePosition::Diverged => return Err(build_divergence_error(self, &submodule)),
            }
        }
        self.with_submodules_guarded()?
            .build_command(["add", "--all", "--sparse", "--"])
            .with_args(exclusions)
            .run_checked()?;
        write_index_entries(self.build_command(["update-index", "-z", "--index-info"]), index_info)
    }

    /// Corrects the gitlinks in a snapshot's index after `git add --all`. `build_command` runs git with that index.
    ///
    /// A stale submodule keeps its recorded commit. One with uncommitted changes gets an id that names no commit, and so
    /// conflicts with any other change of the gitlink, as its next commit will.
    pub fn stage_submodule_snapshots(&self, build_command: &dyn Fn(&[&str]) -> Command) -> Result<()> {
        let mut index_info = Vec::new();
        for submodule in self.list_submodules()? {
            let Submodule { checkout, recorded_commit, .. } = &submodule;
            if !checkout.get_status()?.changes.is_empty() {
                let digest = hex::encode(Sha256::digest(checkout.git_dir.as_os_str().as_encoded_bytes()));
                index_info.extend(format_index_entry(&submodule, &digest[..recorded_commit.as_str().len()]));
            } else if self.classify_submodule(&submodule)? == SubmodulePosition::Stale {
                index_info.extend(format_index_entry(&submodule, recorded_commit.as_str()));
            }
        }
        let arguments = ["-c", "core.splitIndex=false", "update-index", "-z", "--index-info"];
        write_index_entries(build_command(&arguments), index_info)
    }

    /// Returns the submodules at any depth that have uncommitted changes, each after those that it contains.
    fn list_changed_submodules(&self, report: &SubmoduleReport) -> Result<Vec<Self>> {
        let mut checkouts = Vec::new();
        for submodule in self.list_submodules()? {
            let checkout = &submodule.checkout;
            let directory = checkout.get_working_directory();
            let position = self.classify_submodule(&submodule)?;
            let has_changes = !checkout.get_status()?.changes.is_empty();
            if has_changes || position != SubmodulePosition::Current {
                checkout.ensure_no_paused_operation(&format!("submodule {}", directory.display()))?;
            }
            match position {
                SubmodulePosition::Diverged => return Err(build_divergence_error(self, &submodule)),
                _ if !has_changes => continue,
                _ if submodule.is_foreign => return Err(build_foreign_repository_error(directory)),
                SubmodulePosition::Stale => {
                    let message = format!("submodule {} is not at its recorded commit", directory.display());
                    let error = report.to_warning().unwrap_or(Diagnostic::new(SUBMODULE_NOT_UPDATED, message));
                    return Err(error.into());
                }
                SubmodulePosition::Current | SubmodulePosition::Changed => {}
            }
            checkouts.extend(checkout.list_changed_submodules(report)?);
            checkouts.push(submodule.checkout);
        }
        Ok(checkouts)
    }
}

/// Formats the gitlink of `submodule` at `commit_id` for `git update-index -z --index-info`.
fn format_index_entry(submodule: &Submodule, commit_id: &str) -> Vec<u8> {
    [format!("160000 {commit_id}\t").as_bytes(), submodule.path.as_os_str().as_encoded_bytes(), b"\0"].concat()
}

fn write_index_entries(update_index: Command, index_info: Vec<u8>) -> Result<()> {
    if index_info.is_empty() { Ok(()) } else { update_index.with_stdin(index_info).run_checked() }
}

fn build_divergence_error(parent: &Git, submodule: &Submodule) -> Error {
    let directory = submodule.checkout.get_working_directory();
    let commit = submodule.conflicting_commits.last().unwrap_or(&submodule.recorded_commit);
    let message = format!(
        "submodule {} has commits of its own, so committing it would revert the change of its gitlink to {}",
        directory.display(),
        commit.as_abbreviated()
    );
    let hint = format!(
        "combine them, as with `git -C {} merge {commit}`, then stage the result with `git -C {} add {}`",
        quote_shell_path(directory),
        quote_shell_path(parent.get_working_directory()),
        quote_shell_path(&submodule.path)
    );
    Diagnostic::new(SUBMODULE_DIVERGED, message).with_hint(hint).into()
}
