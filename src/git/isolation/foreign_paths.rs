//! Decides whether a path leads into another checkout of a repository, from the file system alone.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::common::filesystem::resolve_existing_prefix;
use crate::git::discover::find_checkout_at;
use crate::git::isolation::python;
use crate::git::path_encoding::decode_path;

/// The characters that can precede or follow a path inside a longer value.
const PATH_DELIMITERS: &[u8] = b" \t\r\n:;,=@\"'()[]{}";
/// A path can contain delimiters, so this many possible ends are tried.
const MAX_PATH_END_COUNT: usize = 8;
const MAX_PATH_BYTES: usize = 4096;

/// The canonical root of the innermost checkout that contains a path, by the common directory of its repository.
type EnclosingCheckouts = HashMap<PathBuf, PathBuf>;

/// Detects the paths that are foreign to one directory: those in another checkout of a repository that contains it.
pub(super) struct ForeignPathDetector {
    own_checkouts: EnclosingCheckouts,
    home: Option<PathBuf>,
    /// The common directory and the root of the checkout at each directory that was inspected.
    checkout_cache: HashMap<PathBuf, Option<(PathBuf, PathBuf)>>,
}

impl ForeignPathDetector {
    /// Creates a detector for a process that runs in `directory`, and whose home directory is `home`.
    pub fn new(directory: &Path, home: Option<&Path>) -> Self {
        let mut detector = Self {
            own_checkouts: HashMap::new(),
            home: home.map(resolve_existing_prefix),
            checkout_cache: HashMap::new(),
        };
        detector.own_checkouts = detector.find_enclosing_checkouts(&resolve_existing_prefix(directory));
        detector
    }

    /// Returns whether `text` contains a foreign path, or the path of a Python environment that imports from one.
    pub fn contains_foreign_path(&mut self, text: &[u8]) -> bool {
        iter_absolute_paths(text).any(|path| self.is_foreign(&path) || self.has_foreign_editable_install(&path))
    }

    fn has_foreign_editable_install(&mut self, path: &Path) -> bool {
        python::find_environment_root(path).is_some_and(|root| self.imports_foreign_path(root))
    }

    /// Returns whether the Python installation at `root` has an editable install of another checkout.
    pub fn imports_foreign_path(&mut self, root: &Path) -> bool {
        python::list_editable_install_files(root)
            .iter()
            .filter_map(|file| std::fs::read(file).ok())
            .any(|content| iter_absolute_paths(&content).any(|path| self.is_foreign(&path)))
    }

    /// Tests `path` as it is written, because a checkout can hold a symlink to elsewhere, and then resolved.
    fn is_foreign(&mut self, path: &Path) -> bool {
        let is_normalized = path.components().all(|component| component != Component::ParentDir);
        is_normalized && self.is_in_foreign_checkout(path)
            || self.is_in_foreign_checkout(&resolve_existing_prefix(path))
    }

    fn is_in_foreign_checkout(&mut self, path: &Path) -> bool {
        self.find_enclosing_checkouts(path).iter().any(|(common_dir, root)| {
            let Some(own_root) = self.own_checkouts.get(common_dir).filter(|own_root| *own_root != root) else {
                return false;
            };
            let contains_home = self.home.as_ref().is_some_and(|home| home.starts_with(root));
            !contains_home || path.strip_prefix(root).is_ok_and(|path| is_project_path(path, root, own_root))
        })
    }

    fn find_enclosing_checkouts(&mut self, path: &Path) -> EnclosingCheckouts {
        let mut checkouts = EnclosingCheckouts::new();
        for directory in path.ancestors() {
            let checkout = self.checkout_cache.entry(directory.to_owned()).or_insert_with(|| {
                directory.join(".git").symlink_metadata().ok()?;
                find_checkout_at(directory).ok().flatten().map(|paths| (paths.common_dir, paths.root))
            });
            if let Some((common_dir, root)) = checkout.clone() {
                checkouts.entry(common_dir).or_insert(root);
            }
        }
        checkouts
    }
}

/// Distinguishes the project's files from the user's tools and settings, in a checkout `root` that contains `HOME`.
///
/// The project's are its dependency directories, and the paths that the checkout `own_root` has too, except dotfiles.
fn is_project_path(relative_path: &Path, root: &Path, own_root: &Path) -> bool {
    let Some(first_name) = relative_path.iter().next() else { return false };
    first_name == "node_modules"
        || python::is_environment_root(&root.join(first_name)) && first_name.to_string_lossy().contains("env")
        || !first_name.as_encoded_bytes().starts_with(b".") && own_root.join(relative_path).exists()
}

/// Yields each substring of `text` that could be an absolute path, as in `-I/a`, `--require /a` and `file:///a`.
fn iter_absolute_paths(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    let is_delimiter = |byte: &u8| PATH_DELIMITERS.contains(byte);
    let is_path_start = move |&index: &usize| {
        text[index] == b'/' && {
            let prefix_length = text[..index].iter().rev().take(MAX_PATH_BYTES).take_while(|byte| !is_delimiter(byte));
            let prefix = &text[index - prefix_length.count()..index];
            prefix.is_empty() || prefix[0] == b'-' && !prefix.contains(&b'/')
        }
    };
    (0..text.len()).filter(is_path_start).flat_map(move |start| {
        (start + 1..=text.len().min(start + MAX_PATH_BYTES))
            .filter(move |&end| text.get(end).is_none_or(is_delimiter))
            .take(MAX_PATH_END_COUNT)
            .map(move |end| decode_path(&text[start..end]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iter_absolute_paths_with_options_urls_and_spaces_yields_each_path() {
        for (text, expected_paths) in [
            ("/a/b", &["/a/b"][..]),
            ("-O2 -I/a", &["/a"]),
            ("--require=/a b", &["/a", "/a b"]),
            ("sqlite:////a/db", &["/a/db"]),
            ("a/b c/d", &[]),
        ] {
            let paths: Vec<PathBuf> = iter_absolute_paths(text.as_bytes()).collect();
            assert_eq!(paths, Vec::from_iter(expected_paths.iter().map(PathBuf::from)), "{text}");
        }
    }
}
