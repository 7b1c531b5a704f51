//! Copies selected ignored files, such as `.env`, from the primary checkout into a new worktree.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

use crate::common::error::{Context, Diagnostic, Error, Result, define_error_codes};
use crate::common::text::{format_path_list, read_text_file};
use crate::config::file::MAX_CONFIG_FILE_BYTES;
use crate::context::app::AppContext;
use crate::git::isolation::python;
use crate::project::{Project, trust};
use crate::workspace::Workspace;

define_error_codes! {
    /// A warning: a virtualenv or a conda environment matches a copy pattern, and was not copied.
    WORKSPACE_PYTHON_ENVIRONMENT_SKIPPED: Failed,
}

const INCLUDE_PATTERNS_FILE: &str = ".worktreeinclude";
const MAX_LAUNCHER_BYTES: u64 = 1 << 20;

/// The result of [`copy_included_files`].
#[derive(Default)]
pub struct CopiedFiles {
    pub file_count: usize,
    /// The symlinks that were not copied, because they do not resolve to a path inside the repository.
    pub skipped_symlinks: Vec<PathBuf>,
    /// The Python environments that were not copied, because they work only at the path where they were created.
    pub skipped_environments: Vec<PathBuf>,
}

impl CopiedFiles {
    /// Builds the warning about [`Self::skipped_environments`], if there are any.
    pub fn build_environment_warning(&self) -> Option<Error> {
        if self.skipped_environments.is_empty() {
            return None;
        }
        let paths = format_path_list(&self.skipped_environments);
        let message =
            format!("these Python environments work only where they were created, and were not copied: {paths}");
        let hint = "create one in each workspace, as with `inspan script set setup 'python3 -m venv .venv'`";
        Some(Diagnostic::new(WORKSPACE_PYTHON_ENVIRONMENT_SKIPPED, message).with_hint(hint).into())
    }
}

/// Copies the untracked files that match the include patterns and that `workspace` ignores. It overwrites nothing.
pub fn copy_included_files(app: &AppContext, workspace: &Workspace) -> Result<CopiedFiles> {
    let project = &workspace.project;
    let source_root = &project.root;
    let patterns = load_include_patterns(app, project)?;
    let is_bare_repository = *source_root == project.common_dir;
    if patterns.is_empty() || is_bare_repository {
        return Ok(CopiedFiles::default());
    }
    let git = project.open_git(app)?;
    let mut paths = git.open_checkout(source_root)?.list_untracked_matching(&patterns)?;
    // git lists a nested repository as a directory, which is skipped.
    paths.retain(|path| is_file_or_symlink(&source_root.join(path)) && can_create_file(&workspace.path, path));
    // A file that the workspace does not ignore would become part of its next commit.
    let ignored_paths = workspace.open_checkout(&git)?.filter_ignored_paths(&paths)?;
    let skipped_environments = list_python_environments(source_root, &ignored_paths);
    let (copied_paths, skipped_symlinks): (Vec<_>, Vec<_>) = ignored_paths
        .into_iter()
        .filter(|path| !skipped_environments.iter().any(|environment| path.starts_with(environment)))
        .partition(|path| source_root.join(path).canonicalize().is_ok_and(|target| target.starts_with(source_root)));
    copied_paths.par_iter().try_for_each(|path| {
        copy_relocated(source_root, &workspace.path, path).with_context(|| format!("cannot copy {}", path.display()))
    })?;
    Ok(CopiedFiles { file_count: copied_paths.len(), skipped_symlinks, skipped_environments })
}

/// Lists the directories that contain one of `paths` and are a virtualenv or a conda environment.
fn list_python_environments(root: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let directories: BTreeSet<&Path> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let is_environment =
        |directory: &&Path| directory.file_name().is_some() && python::is_environment_root(&root.join(directory));
    directories.into_iter().filter(is_environment).map(Path::to_owned).collect()
}

/// Copies `path` from one checkout to another, so that the copy does not lead back into `source_root`.
fn copy_relocated(source_root: &Path, destination_root: &Path, path: &Path) -> Result<()> {
    let source = source_root.join(path);
    let destination = destination_root.join(path);
    if let Ok(target) = source.read_link()
        && !is_target_inside_checkout(path, &target)
    {
        let mut relative_target: PathBuf = path.iter().skip(1).map(|_| "..").collect();
        relative_target.push(Path::new(".").join(source.canonicalize()?.strip_prefix(source_root)?));
        fs::create_dir_all(destination.parent().unwrap_or(destination_root))?;
        return Ok(symlink(relative_target, destination)?);
    }
    copy_file_or_symlink(&source, &destination)?;
    if let Some(content) = read_launcher_file(&source) {
        let relocated_content = replace_root(&content, source_root, destination_root);
        if relocated_content != content {
            // The copy can be read-only, so it is replaced.
            fs::remove_file(&destination)?;
            fs::write(&destination, relocated_content)?;
            fs::set_permissions(&destination, source.metadata()?.permissions())?;
        }
    }
    Ok(())
}

/// Returns whether `target`, of the symlink at the relative path `link`, is relative and never leaves the checkout.
fn is_target_inside_checkout(link: &Path, target: &Path) -> bool {
    let descend = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    target.components().try_fold(link.iter().count() - 1, descend).is_some()
}

/// Reads a text file in which a package manager stores absolute paths: an editable install, or a script in `bin`.
fn read_launcher_file(path: &Path) -> Option<String> {
    let is_in_bin_directory = path.parent().is_some_and(|parent| parent.ends_with("bin") || parent.ends_with(".bin"));
    let is_editable_install = python::is_editable_install_file(path);
    if !is_in_bin_directory && !is_editable_install {
        return None;
    }
    path.symlink_metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_LAUNCHER_BYTES)?;
    fs::read_to_string(path).ok().filter(|content| is_editable_install || content.starts_with("#!"))
}

/// Replaces the path `old_root` in `content`, except where it is the start of a longer file name.
fn replace_root(content: &str, old_root: &Path, new_root: &Path) -> String {
    let (old_root, new_root) = (old_root.to_string_lossy(), new_root.to_string_lossy());
    let mut parts = content.split(&*old_root);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_longer_name = part.starts_with(|next: char| next.is_alphanumeric() || "._-".contains(next));
        result += if is_longer_name { &old_root } else { &new_root };
        result += part;
    }
    result
}

/// Loads the patterns of the user's config, the approved repository config and `.worktreeinclude`.
fn load_include_patterns(app: &AppContext, project: &Project) -> Result<Vec<String>> {
    let mut patterns = app.config.workspace.copy.clone();
    if let Some(config) = trust::load_approved_config(app, project)? {
        patterns.extend(config.settings.copy);
    }
    let patterns_file = project.root.join(INCLUDE_PATTERNS_FILE);
    if patterns_file.is_file() {
        let content = read_text_file(&patterns_file, MAX_CONFIG_FILE_BYTES)?;
        patterns.extend(content.lines().map(|line| line.trim_end().to_owned()));
    }
    patterns.retain(|pattern| !pattern.is_empty() && !pattern.starts_with('#'));
    Ok(patterns)
}

fn is_file_or_symlink(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file() || metadata.is_symlink())
}

/// Returns whether `relative_path` is unused in `root`, and none of its ancestors is a file or a symlink.
pub fn can_create_file(root: &Path, relative_path: &Path) -> bool {
    let find_metadata = |path: &Path| root.join(path).symlink_metadata().ok();
    let mut ancestors = relative_path.ancestors().skip(1);
    find_metadata(relative_path).is_none()
        && ancestors.all(|ancestor| find_metadata(ancestor).is_none_or(|metadata| metadata.is_dir()))
}

/// Copies a file with its permissions, or a symlink with its target, and creates the parent directories.
pub fn copy_file_or_symlink(source: &Path, destination: &Path) -> io::Result<()> {
    if let Some(parent_directory) = destination.parent() {
        fs::create_dir_all(parent_directory)?;
    }
    if let Ok(target) = source.read_link() {
        return symlink(target, destination);
    }
    reflink_copy::reflink_or_copy(source, destination)?;
    fs::set_permissions(destination, source.metadata()?.permissions())
}
