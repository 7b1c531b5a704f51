//! The paths in which a change can conflict. Two changes whose paths do not overlap merge cleanly.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::git;

/// A set of changed paths, in which a directory represents everything below it.
#[derive(Default)]
pub struct ChangedPaths(BTreeSet<PathBuf>);

impl ChangedPaths {
    /// Parses the output of `git diff --name-status --no-renames -z`.
    pub fn parse_name_status(output: &[u8]) -> Self {
        let mut changed_paths = Self::default();
        let mut fields = git::split_nul_fields(output);
        while let Some((status_letter, path)) = fields.next().zip(fields.next()) {
            changed_paths.add_path(&git::decode_path(path), status_letter == b"D");
        }
        changed_paths
    }

    /// Adds `path`, or its parent directory if `is_deleted`.
    ///
    /// A deletion may be part of a directory rename, which conflicts with a file that another change adds there.
    pub fn add_path(&mut self, path: &Path, is_deleted: bool) {
        let directory = path.parent().filter(|parent| is_deleted && !parent.as_os_str().is_empty());
        self.0.insert(directory.unwrap_or(path).to_owned());
    }

    /// Returns whether no path is changed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether a path of one set equals or contains a path of the other.
    pub fn has_overlap_with(&self, other: &Self) -> bool {
        !find_overlapping_pairs(&[self, other]).is_empty()
    }
}

/// Returns the indexes of each two sets that overlap, with the lower index first.
pub fn find_overlapping_pairs(path_sets: &[&ChangedPaths]) -> BTreeSet<(usize, usize)> {
    let mut indexes_by_path: HashMap<&Path, Vec<usize>> = HashMap::new();
    for (index, path_set) in path_sets.iter().enumerate() {
        for path in &path_set.0 {
            indexes_by_path.entry(path).or_default().push(index);
        }
    }
    let mut pairs = BTreeSet::new();
    for (index, path_set) in path_sets.iter().enumerate() {
        let ancestors = path_set.0.iter().flat_map(|path| path.ancestors());
        for &other_index in ancestors.filter_map(|ancestor| indexes_by_path.get(ancestor)).flatten() {
            if other_index != index {
                pairs.insert((index.min(other_index), index.max(other_index)));
            }
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_overlapping_pairs_with_nested_and_deleted_paths_matches_by_directory() {
        let diff_outputs =
            ["M\0a/x\0", "M\0a/xy\0M\0top\0", "A\0a/x/deep\0", "D\0b/old\0D\0gone\0", "A\0b/new\0", "A\0b/\0"];
        let path_sets = diff_outputs.map(|output| ChangedPaths::parse_name_status(output.as_bytes()));
        assert_eq!(find_overlapping_pairs(&path_sets.each_ref()), [(0, 2), (3, 4), (3, 5), (4, 5)].into());
    }
}
