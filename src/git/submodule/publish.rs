//! Makes the submodule commits that a merge names available: to git's merge, and durably in the primary checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::gitlinks::{RAW_DIFF_OPTIONS, SubmoduleNames, parse_raw_diff};
use crate::git::submodule::report::build_missing_commit_error;
use crate::git::submodule::repository::{PUBLISHED_REF_NAMESPACE, RepositoryCopy};
use crate::git::submodule::sources::SubmoduleSources;

/// The commits of a superproject or a submodule before and after a merge or a push.
#[derive(Default)]
pub(super) struct CommitRange {
    pub old_commits: BTreeSet<CommitId>,
    pub new_commits: BTreeSet<CommitId>,
}

impl Git {
    /// Copies the submodule commits that `commits` name into this checkout's submodules, if any checkout has them.
    ///
    /// git needs both sides there to recognize that one change of a gitlink contains the other.
    pub fn fetch_submodule_commits(&self, primary_root: &Path, commits: &[&CommitId]) -> Result<()> {
        let gitlinks = self.list_gitlinks()?;
        if gitlinks.is_empty() {
            return Ok(());
        }
        let trees =
            commits.iter().map(|commit| self.list_tree_gitlinks(commit.as_str())).collect::<Result<Vec<_>>>()?;
        let sources = SubmoduleSources::new(self, primary_root)?;
        let names = self.read_submodule_names()?;
        for gitlink in &gitlinks {
            let mut named_commits: BTreeSet<_> = trees.iter().filter_map(|tree| tree.get(&gitlink.path)).collect();
            if named_commits.iter().all(|commit| **commit == gitlink.commit) {
                continue;
            }
            named_commits.insert(&gitlink.commit);
            let Some(submodule) = self.open_gitlink(gitlink)?.filter(|submodule| !submodule.is_foreign) else {
                continue;
            };
            let sources = sources.select_submodule(&names.get_name(&gitlink.path), &gitlink.path);
            for commit in named_commits {
                sources.import_commit(&submodule.checkout, commit)?;
            }
        }
        Ok(())
    }

    /// Keeps each submodule commit that `old_tip..new_tip` names by a ref in the primary checkout's submodule.
    ///
    /// Call it in the merged workspace, before the base moves to `new_tip`. It fails if no checkout has such a commit, or
    /// if the workspace has committed a stale submodule.
    pub fn publish_submodule_commits(&self, primary_root: &Path, old_tip: &CommitId, new_tip: &CommitId) -> Result<()> {
        if !self.may_have_submodules() {
            return Ok(());
        }
        self.ensure_no_stale_gitlink_committed(old_tip, new_tip)?;
        let range = CommitRange { old_commits: [old_tip.clone()].into(), new_commits: [new_tip.clone()].into() };
        self.publish_gitlinks(&SubmoduleSources::new(self, primary_root)?, &range)
    }

    /// Publishes the commits that the gitlinks in `range` of this repository name, at any depth.
    fn publish_gitlinks(&self, sources: &SubmoduleSources, range: &CommitRange) -> Result<()> {
        for (name, (path, range)) in self.collect_gitlink_ranges(range)? {
            let sources = sources.select_submodule(&name, &path);
            let Some(repository) = self.open_primary_repository(&sources, &name, &path, &range)? else { continue };
            for commit in &range.new_commits {
                if !sources.import_commit(&repository, commit)? {
                    return Err(build_missing_commit_error(&sources.get_full_path(), commit, &repository.git_dir));
                }
            }
            // The previous commits are kept too, because the submodule's `HEAD` may be their only ref.
            let mut old_commits = BTreeSet::new();
            for commit in range.old_commits {
                if repository.has_complete_commit(&commit)? {
                    old_commits.insert(commit);
                }
            }
            repository.pin_commits(PUBLISHED_REF_NAMESPACE, &(&old_commits | &range.new_commits))?;
            repository.publish_gitlinks(&sources, &CommitRange { old_commits, new_commits: range.new_commits })?;
        }
        Ok(())
    }

    /// Returns the path and the commits of each submodule whose gitlink `range` changes, by name.
    pub(super) fn collect_gitlink_ranges(
        &self,
        range: &CommitRange,
    ) -> Result<BTreeMap<String, (PathBuf, CommitRange)>> {
        // Each is a superproject commit, a path in it, and the previous and the new commit of that gitlink.
        let mut changes: Vec<(CommitId, PathBuf, Option<CommitId>, CommitId)> = Vec::new();
        let old_gitlinks = match range.old_commits.first() {
            Some(commit) => self.list_tree_gitlinks(commit.as_str())?,
            None => BTreeMap::new(),
        };
        for tip in &range.new_commits {
            for (path, commit) in self.list_tree_gitlinks(tip.as_str())? {
                let old_commit = old_gitlinks.get(&path).cloned();
                if old_commit.as_ref() != Some(&commit) {
                    changes.push((tip.clone(), path, old_commit, commit));
                }
            }
        }
        // An intermediate commit that a remote has can name a submodule commit that was never fetched.
        let log = self
            .build_command(["log", "--format=%H", "--no-show-signature", "--root", "-c"])
            .with_args(RAW_DIFF_OPTIONS)
            .with_args(range.new_commits.iter().map(CommitId::as_str))
            .with_args(["--not", "--remotes"])
            .with_args(range.old_commits.iter().map(CommitId::as_str))
            .with_arg("--")
            .capture_bytes()?;
        changes.extend(
            parse_raw_diff(&log)
                .into_iter()
                .filter_map(|change| Some((change.header?.1, change.path, None, change.new_commit?))),
        );

        let mut names_by_commit: BTreeMap<CommitId, SubmoduleNames> = BTreeMap::new();
        let mut ranges: BTreeMap<String, (PathBuf, CommitRange)> = BTreeMap::new();
        for (superproject_commit, path, old_commit, new_commit) in changes {
            if !names_by_commit.contains_key(&superproject_commit) {
                let names = self.read_names_from_tree(superproject_commit.as_str())?;
                names_by_commit.insert(superproject_commit.clone(), names);
            }
            let name = names_by_commit[&superproject_commit].get_name(&path);
            let (_, range) = ranges.entry(name).or_insert_with(|| (path, CommitRange::default()));
            range.old_commits.extend(old_commit);
            range.new_commits.insert(new_commit);
        }
        Ok(ranges)
    }

    /// Opens the primary checkout's repository of the submodule `name`, and creates it if a workspace added that.
    ///
    /// It returns `None` if the primary checkout has not initialized the submodule and no checkout has its new commits,
    /// which were then not made in this project.
    fn open_primary_repository(
        &self,
        sources: &SubmoduleSources,
        name: &str,
        path: &Path,
        range: &CommitRange,
    ) -> Result<Option<Self>> {
        let git_dir = &sources.primary.git_dir;
        let open_repository = || self.open_submodule_at(path, git_dir, git_dir, git_dir);
        if sources.has_primary_repository() {
            return open_repository().map(Some);
        }
        for commit in &range.new_commits {
            let Some(source_git_dir) = &sources.find_repository_with_commit(commit)? else { continue };
            RepositoryCopy { source_git_dir, is_source_primary: false, git_dir, work_tree: None }
                .create_repository(self)?;
            let repository = open_repository()?;
            repository.build_command(["update-ref", "--no-deref", "HEAD", commit.as_str()]).run_checked()?;
            let url_key = format!("submodule.{name}.url");
            if let (None, Some(url)) = (self.get_setting(&url_key), repository.get_setting("remote.origin.url")) {
                self.build_command(["config", "--local", "--", &url_key, url]).run_checked()?;
            }
            return Ok(Some(repository));
        }
        Ok(None)
    }
}
