//! Decides which files of a workspace can be made again. No other file is deleted unless the user asks for it.
//!
//! Those are unmodified tracked files, copies of the primary checkout's files, and what a package manager or a compiler
//! generates. A name that people also use for their own files, such as `build` or `data`, is no evidence.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::git::worktree::contents::TrackedFiles;

/// The first bytes of a valid `CACHEDIR.TAG`, according to the Cache Directory Tagging Specification.
const CACHE_TAG_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// Names of files that only tools use.
const GENERATED_FILE_NAMES: [&str; 2] = [".DS_Store", ".eslintcache"];
/// Names of directories that only tools use.
const GENERATED_DIRECTORY_NAMES: [&str; 21] = [
    ".angular",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".zig-cache",
    "__pycache__",
    "bower_components",
    "dist-newstyle",
    "elm-stuff",
    "node_modules",
];
const GENERATED_EXTENSIONS: [&str; 3] = ["egg-info", "pyc", "tsbuildinfo"];

/// The name of an output directory, and a file, relative to its parent, which shows that a tool manages it.
const MANAGED_DIRECTORIES: [(&str, &str); 11] = [
    (".build", "Package.swift"),
    ("Pods", "Podfile.lock"),
    ("_build", "dune-project"),
    ("_build", "mix.exs"),
    ("deps", "mix.lock"),
    ("target", "Cargo.toml"),
    ("target", "build.sbt"),
    ("target", "pom.xml"),
    ("vendor", "vendor/autoload.php"),
    ("vendor", "vendor/modules.txt"),
    ("zig-out", "build.zig"),
];

/// The entries of a Python virtual environment. Its directory can also hold the user's own files.
const VIRTUAL_ENVIRONMENT_NAMES: [&str; 10] =
    [".gitignore", ".lock", "bin", "etc", "include", "lib", "lib64", "man", "pyvenv.cfg", "share"];

/// The files below one directory, as paths relative to the checkout's root.
#[derive(Default)]
pub(super) struct FileInventory {
    /// The tracked files, and the generated files and directories.
    pub reproducible_paths: Vec<PathBuf>,
    /// The untracked files that equal those of the primary checkout.
    pub copied_paths: Vec<PathBuf>,
    /// The other files, and the directories that cannot be read.
    pub unique_paths: Vec<PathBuf>,
}

/// A directory with the files of a workspace.
pub(super) struct FileClassifier<'a> {
    pub root: &'a Path,
    pub tracked_files: &'a TrackedFiles,
    pub primary_checkout: &'a Path,
}

impl FileClassifier<'_> {
    /// Classifies the files at and below `start`, which is relative to the root. No symbolic link is followed.
    pub fn classify_files(&self, start: &Path) -> FileInventory {
        let mut inventory = FileInventory::default();
        let is_inside_generated_directory = start.ancestors().skip(1).any(|ancestor| self.is_generated(ancestor));
        let mut entries = WalkDir::new(self.root.join(start)).follow_root_links(false).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else {
                inventory.unique_paths.push(start.into());
                continue;
            };
            let path = entry.path().strip_prefix(self.root).unwrap_or(entry.path());
            let file_type = entry.file_type();
            let paths = match self.tracked_files.get(path) {
                Some(true) => &mut inventory.reproducible_paths,
                _ if is_inside_generated_directory || self.is_generated(path) => &mut inventory.reproducible_paths,
                _ if file_type.is_dir() => continue,
                None if self.is_copy(path) => &mut inventory.copied_paths,
                _ if file_type.is_file() || file_type.is_symlink() => &mut inventory.unique_paths,
                _ => &mut inventory.reproducible_paths, // a socket or a pipe has no content
            };
            paths.push(path.into());
            if file_type.is_dir() {
                entries.skip_current_dir();
            }
        }
        inventory
    }

    /// Returns whether a tool generates `path` with everything below it, and no tracked file is there.
    fn is_generated(&self, path: &Path) -> bool {
        let (Some(name), Some(parent)) = (path.file_name(), path.parent()) else { return false };
        let is_listed = |names: &[&str], name: &OsStr| names.iter().any(|listed_name| name == *listed_name);
        let has_sibling = |sibling: &str| self.root.join(parent).join(sibling).is_file();
        let is_directory = || self.root.join(path).symlink_metadata().is_ok_and(|metadata| !metadata.is_file());
        let is_tool_output = is_listed(&GENERATED_FILE_NAMES, name)
            || is_listed(&GENERATED_DIRECTORY_NAMES, name) && is_directory()
            || path.extension().is_some_and(|extension| is_listed(&GENERATED_EXTENSIONS, extension))
            || MANAGED_DIRECTORIES.iter().any(|&(directory, manifest)| name == directory && has_sibling(manifest))
            || is_listed(&VIRTUAL_ENVIRONMENT_NAMES, name) && parent.file_name().is_some() && has_sibling("pyvenv.cfg")
            || has_cache_tag(&self.root.join(path));
        let next_tracked_path = || self.tracked_files.range(path.to_owned()..).next();
        is_tool_output && next_tracked_path().is_none_or(|(tracked_path, _)| !tracked_path.starts_with(path))
    }

    /// Returns whether the primary checkout has an independent file with the same content at `path`.
    fn is_copy(&self, path: &Path) -> bool {
        let (copy, original) = (self.root.join(path), self.primary_checkout.join(path));
        // A symbolic link in the primary checkout can lead to this very file.
        if original.parent().is_none_or(|parent| parent.canonicalize().ok().as_deref() != Some(parent)) {
            return false;
        }
        match (copy.symlink_metadata(), original.symlink_metadata()) {
            (Ok(left), Ok(right)) if left.is_file() && right.is_file() => {
                left.len() == right.len() && has_equal_content(&copy, &original).unwrap_or(false)
            }
            _ => copy.read_link().is_ok_and(|target| original.read_link().is_ok_and(|other| other == target)),
        }
    }
}

fn has_cache_tag(directory: &Path) -> bool {
    let tag = directory.join("CACHEDIR.TAG");
    let mut signature = [0; CACHE_TAG_SIGNATURE.len()];
    tag.is_file()
        && File::open(tag).and_then(|mut file| file.read_exact(&mut signature)).is_ok()
        && signature == *CACHE_TAG_SIGNATURE
}

fn has_equal_content(left: &Path, right: &Path) -> io::Result<bool> {
    let (mut left, mut right) = (BufReader::new(File::open(left)?), BufReader::new(File::open(right)?));
    loop {
        let (left_bytes, right_bytes) = (left.fill_buf()?, right.fill_buf()?);
        let length = left_bytes.len().min(right_bytes.len());
        if length == 0 || left_bytes[..length] != right_bytes[..length] {
            return Ok(left_bytes.is_empty() && right_bytes.is_empty());
        }
        left.consume(length);
        right.consume(length);
    }
}
