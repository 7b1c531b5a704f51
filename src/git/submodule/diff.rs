//! Determines the diffs inside the submodules of a checkout that complete a diff of the checkout itself.

use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::position::SubmodulePosition;

/// The two sides of a diff in a checkout or in one of its submodules.
pub struct DiffRange {
    pub checkout: Git,
    /// The path of `checkout` in the top-level checkout, which is empty for that one.
    pub prefix: PathBuf,
    pub start: CommitId,
    /// `None` selects the files of `checkout`.
    pub end: Option<CommitId>,
    /// Limits the diff to these paths of `checkout`, unless it is empty.
    pub pathspecs: Vec<PathBuf>,
}

/// What the submodules that are directly in a checkout contribute to its diff.
#[derive(Default)]
pub struct SubmoduleDiffs {
    pub ranges: Vec<DiffRange>,
    /// The submodules whose `HEAD` differs from the index without being a change.
    pub stale_paths: Vec<PathBuf>,
}

impl DiffRange {
    /// Returns the corresponding diffs in the submodules. A new submodule contributes only its uncommitted changes.
    pub fn list_submodule_diffs(&self) -> Result<SubmoduleDiffs> {
        let mut diffs = SubmoduleDiffs::default();
        let submodules = self.checkout.list_submodules()?;
        if submodules.is_empty() {
            return Ok(diffs);
        }
        let start_gitlinks = self.checkout.list_tree_gitlinks(self.start.as_str())?;
        let end_gitlinks = self.end.as_ref().map(|end| self.checkout.list_tree_gitlinks(end.as_str())).transpose()?;
        for submodule in &submodules {
            let (path, checkout) = (&submodule.path, &submodule.checkout);
            let is_stale =
                self.end.is_none() && self.checkout.classify_submodule(submodule)? == SubmodulePosition::Stale;
            diffs.stale_paths.extend(is_stale.then(|| path.clone()));
            let Some(head) = checkout.read_head_commit()? else { continue };
            let Some(pathspecs) = translate_pathspecs(&self.pathspecs, path) else { continue };
            let mut add_range = |start: &CommitId, end: Option<&CommitId>| -> Result<bool> {
                let is_available = |commit| if commit == &head { Ok(true) } else { checkout.has_commit_object(commit) };
                let is_added = Some(start) != end && is_available(start)? && end.map_or(Ok(true), is_available)?;
                diffs.ranges.extend(is_added.then(|| Self {
                    checkout: checkout.clone(),
                    prefix: self.prefix.join(path),
                    start: start.clone(),
                    end: end.cloned(),
                    pathspecs: pathspecs.clone(),
                }));
                Ok(is_added)
            };
            let start = start_gitlinks.get(path);
            if let Some(end_gitlinks) = &end_gitlinks {
                if let Some((start, end)) = start.zip(end_gitlinks.get(path)) {
                    add_range(start, Some(end))?;
                }
                continue;
            }
            let start = start.unwrap_or(&submodule.recorded_commit);
            if is_stale {
                add_range(start, Some(&submodule.recorded_commit))?;
            }
            if is_stale || !add_range(start, None)? {
                add_range(&head, None)?;
            }
        }
        Ok(diffs)
    }
}

/// Returns what `pathspecs` select in the submodule at `path`, or `None` if they select nothing there.
fn translate_pathspecs(pathspecs: &[PathBuf], path: &Path) -> Option<Vec<PathBuf>> {
    let pathspecs: Vec<&Path> =
        pathspecs.iter().map(|pathspec| pathspec.strip_prefix(".").unwrap_or(pathspec)).collect();
    if pathspecs.is_empty() || pathspecs.iter().any(|pathspec| path.starts_with(pathspec)) {
        return Some(Vec::new());
    }
    let translate = |pathspec: &Path| {
        let matches_at_any_depth = pathspec.as_os_str().as_encoded_bytes().starts_with(b"*");
        pathspec.strip_prefix(path).ok().or(matches_at_any_depth.then_some(pathspec)).map(Path::to_owned)
    };
    let translated: Vec<PathBuf> = pathspecs.into_iter().filter_map(translate).collect();
    (!translated.is_empty()).then_some(translated)
}
