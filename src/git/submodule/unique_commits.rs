//! Finds and rescues the submodule commits that only one workspace's git directory has.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::list_module_names;
use crate::git::submodule::sources::SubmoduleSources;

/// The refs that keep the submodule commits of deleted workspaces.
const RESCUED_REF_NAMESPACE: &str = "refs/inspan/rescued";

/// A workspace's repository of a submodule.
struct StoredRepository {
    git_dir: PathBuf,
    /// The primary checkout's repository of the same submodule, if it has one.
    primary_git_dir: Option<PathBuf>,
}

impl Git {
    /// Counts the commits on the branches and in the stashes of this checkout's submodules that exist nowhere else.
    ///
    /// The commits of a submodule's `HEAD` are not counted, because they are a change of its gitlink.
    pub fn count_submodule_branch_commits(&self, primary_root: &Path) -> Result<usize> {
        let mut commit_count = 0;
        for repository in self.list_stored_repositories(primary_root, &self.git_dir)? {
            let revisions = ["--branches", "--glob=refs/stas[h]", "^HEAD"];
            commit_count += self.list_unique_commits(&repository, &revisions, true)?.len();
        }
        Ok(commit_count)
    }

    /// Returns whether a ref of a submodule in the trashed `git_dir` has a commit that exists nowhere else.
    pub fn has_unique_submodule_commits(&self, primary_root: &Path, git_dir: &Path) -> Result<bool> {
        for repository in self.list_stored_repositories(primary_root, git_dir)? {
            if !self.list_unique_commits(&repository, &["--all"], true)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps the commits that only the submodules in `git_dir` have, also in their reflogs, in the primary checkout's.
    ///
    /// It fails if the primary checkout has no repository for a submodule with such commits.
    pub fn rescue_submodule_commits(&self, primary_root: &Path, git_dir: &Path) -> Result<()> {
        for repository in self.list_stored_repositories(primary_root, git_dir)? {
            let commits = self.list_unique_commits(&repository, &["--all", "--reflog"], false)?;
            if commits.is_empty() {
                continue;
            }
            let Some(primary_git_dir) = &repository.primary_git_dir else {
                anyhow::bail!(
                    "the primary checkout has no repository for the commits in {}",
                    repository.git_dir.display()
                );
            };
            let primary = self.bind_repository(primary_git_dir).with_loaded_config()?;
            primary.import_objects(&repository.git_dir)?;
            primary.pin_commits(RESCUED_REF_NAMESPACE, &commits)?;
        }
        Ok(())
    }

    /// Returns the commits of `revisions` that neither a remote-tracking ref nor the primary checkout's repository has.
    fn list_unique_commits(
        &self,
        repository: &StoredRepository,
        revisions: &[&str],
        includes_primary_reflogs: bool,
    ) -> Result<BTreeSet<CommitId>> {
        let rev_list = self
            .bind_repository(&repository.git_dir)
            .build_offline_command(["rev-list", "--ignore-missing", "--stdin"])
            .with_args(revisions)
            .with_args(["--not", "--remotes", "--"]);
        let mut listing = rev_list.clone().with_stdin("").capture_text()?;
        if let Some(primary_git_dir) = repository.primary_git_dir.as_ref().filter(|_| !listing.is_empty()) {
            let primary_tips = self
                .bind_repository(primary_git_dir)
                .build_offline_command(["rev-list", "--no-walk", "--all"])
                .with_args(includes_primary_reflogs.then_some("--reflog"))
                .capture_text()?;
            // The quotes keep a `:` in the path from separating two paths.
            let objects = primary_git_dir.join("objects").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
            listing = rev_list
                .with_env_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{objects}\""))
                .with_stdin(primary_tips.lines().map(|tip| format!("^{tip}\n")).collect::<String>())
                .capture_text()?;
        }
        listing.lines().map(|id| Ok(id.parse()?)).collect()
    }

    /// Returns the submodule repositories at any depth in `git_dir`, whether they are checked out or not.
    fn list_stored_repositories(&self, primary_root: &Path, git_dir: &Path) -> Result<Vec<StoredRepository>> {
        let mut repositories = Vec::new();
        if git_dir.join("modules").is_dir() {
            collect_stored_repositories(&SubmoduleSources::new(self, primary_root)?, git_dir, &mut repositories)?;
        }
        Ok(repositories)
    }
}

fn collect_stored_repositories(
    sources: &SubmoduleSources,
    git_dir: &Path,
    repositories: &mut Vec<StoredRepository>,
) -> Result<()> {
    for name in list_module_names(git_dir)? {
        let git_dir = git_dir.join("modules").join(&name);
        let sources = sources.select_submodule(&name.to_string_lossy(), &name);
        collect_stored_repositories(&sources, &git_dir, repositories)?;
        let primary_git_dir = sources.has_primary_repository().then(|| sources.primary.git_dir.clone());
        repositories.push(StoredRepository { git_dir, primary_git_dir });
    }
    Ok(())
}
