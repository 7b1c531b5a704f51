//! Recognizes Python environments and editable installs, which store absolute paths into a checkout.

use std::path::{Path, PathBuf};

/// Returns whether `directory` is a virtualenv or a conda environment.
pub fn is_environment_root(directory: &Path) -> bool {
    directory.join("pyvenv.cfg").is_file() || directory.join("conda-meta").is_dir()
}

/// Returns whether `path` has the name of a file that adds directories to Python's import path.
pub fn is_editable_install_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth")
        || name.ends_with(".egg-link")
        || name.ends_with(".py") && (name.starts_with("__editable__") || name.starts_with("_editable_impl_"))
}

/// Returns the environment of which `path` is the root or the `bin` directory.
pub(super) fn find_environment_root(path: &Path) -> Option<&Path> {
    let root = if path.ends_with("bin") { path.parent()? } else { path };
    is_environment_root(root).then_some(root)
}

/// Lists the files that add directories to the import path of the environment at `root`.
pub(super) fn list_editable_install_files(root: &Path) -> Vec<PathBuf> {
    let iter_entries =
        |directory: PathBuf| directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    iter_entries(root.join("lib"))
        .flat_map(|library| iter_entries(library.join("site-packages")))
        .filter(|path| is_editable_install_file(path) && path.is_file())
        .collect()
}
