//! Creates a checkout's repository for a submodule, as a copy of another checkout's.
//!
//! It writes the files of `gitrepository-layout(5)` in a temporary directory. `git clone` would make the source the
//! remote, turn its branches into remote-tracking refs, and drop its settings.

use std::fs;
use std::path::Path;

use crate::common::error::{Context, Diagnostic, Result};
use crate::git::discover::compute_relative_path;
use crate::git::submodule::discovery::{TEMPORARY_DIRECTORY_PREFIX, is_git_dir};
use crate::git::submodule::objects::link_objects;
use crate::git::submodule::report::SUBMODULE_PATH_OCCUPIED;
use crate::git::{Git, decode_path, split_nul_fields};

/// The refs that keep the submodule commits of merged work.
pub(super) const PUBLISHED_REF_NAMESPACE: &str = "refs/inspan/published";

/// Prefixes of the settings that describe the source's own checkout or ref storage.
const CHECKOUT_SETTING_PREFIXES: [&str; 10] = [
    "branch.",
    "core.bare",
    "core.logallrefupdates",
    "core.sparsecheckout",
    "core.worktree",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "include.",
    "includeif.",
    "index.sparse",
];

/// The sections and variables of the settings that name no program. Only these are copied from a workspace.
const INERT_SETTINGS: [(&str, &[&str]); 4] = [
    ("core", &["repositoryformatversion", "filemode", "ignorecase", "precomposeunicode", "symlinks"]),
    ("extensions", &["objectformat", "partialclone"]),
    ("remote", &["url", "fetch", "promisor", "partialclonefilter"]),
    ("submodule", &["url", "active"]),
];

/// The parameters of a new repository for a submodule.
pub(super) struct RepositoryCopy<'a> {
    pub source_git_dir: &'a Path,
    /// The source is the primary checkout's, so its hooks and all its settings are the user's.
    pub is_source_primary: bool,
    pub git_dir: &'a Path,
    /// `None` if the submodule is not about to be checked out.
    pub work_tree: Option<&'a Path>,
}

impl RepositoryCopy<'_> {
    /// Creates the repository with the source's objects, tags and remote-tracking refs, and an unborn `HEAD`.
    pub fn create_repository(&self, git: &Git) -> Result<()> {
        let parent_directory = self.git_dir.parent().context("the git directory has no parent")?;
        self.ensure_outside_other_repository()?;
        let source = git.bind_repository(self.source_git_dir);
        let settings = source.build_command(["config", "--local", "--includes", "--list", "-z"]).capture_bytes()?;
        // The refs are read before the objects are linked, so that none of them can name a missing object.
        let refs = source
            .build_offline_command(["for-each-ref", "--format=%(objectname) %(refname) %(symref)"])
            .with_args(["refs/remotes", "refs/tags", PUBLISHED_REF_NAMESPACE])
            .capture_bytes()?;
        let write_files = || -> Result<()> {
            fs::create_dir_all(parent_directory)?;
            let temporary_directory =
                tempfile::Builder::new().prefix(TEMPORARY_DIRECTORY_PREFIX).tempdir_in(parent_directory)?;
            let directory = temporary_directory.path().join("repository");
            for subdirectory in ["objects/info", "objects/pack", "refs/heads", "refs/tags"] {
                fs::create_dir_all(directory.join(subdirectory))?;
            }
            fs::write(directory.join("HEAD"), "ref: refs/heads/main\n")?;
            fs::write(directory.join("config"), self.format_config(&settings))?;
            write_refs(&directory, &refs)?;
            link_objects(self.source_git_dir, &directory)?;
            self.copy_auxiliary_files(&directory)?;
            Ok(fs::rename(directory, self.git_dir)?)
        };
        write_files().with_context(|| format!("cannot create {}", self.git_dir.display()))
    }

    /// Fails if the name of one submodule, such as `a/hooks`, would put its files in the repository of another.
    fn ensure_outside_other_repository(&self) -> Result<()> {
        let mut ancestors = self.git_dir.ancestors().skip(1).take_while(|directory| !directory.ends_with("modules"));
        let Some(other_git_dir) = ancestors.find(|directory| is_git_dir(directory)) else { return Ok(()) };
        let message = format!("{} would be inside the repository {}", self.git_dir.display(), other_git_dir.display());
        Err(Diagnostic::new(SUBMODULE_PATH_OCCUPIED, message).with_hint("rename it in `.gitmodules`").into())
    }

    /// Formats a config file from the source's `git config --list -z`.
    fn format_config(&self, settings: &[u8]) -> Vec<u8> {
        let mut config = b"[core]\n\tbare = false\n\tlogallrefupdates = true\n".to_vec();
        if let Some(work_tree) = self.work_tree {
            let relative_path = compute_relative_path(self.git_dir, work_tree);
            config.extend(
                [b"\tworktree = ", &quote_config_text(relative_path.as_os_str().as_encoded_bytes())[..]].concat(),
            );
            config.push(b'\n');
        }
        let mut previous_header = b"[core]\n".to_vec();
        for entry in split_nul_fields(settings) {
            let mut parts = entry.splitn(2, |&byte| byte == b'\n');
            let key = String::from_utf8_lossy(parts.next().unwrap_or_default());
            let Some((prefix, variable)) = key.rsplit_once('.').filter(|_| self.should_copy_setting(&key)) else {
                continue;
            };
            let header = match prefix.split_once('.') {
                Some((section, name)) => {
                    [b"[", section.as_bytes(), b" ", &quote_config_text(name.as_bytes()), b"]\n"].concat()
                }
                None => format!("[{prefix}]\n").into_bytes(),
            };
            if header != previous_header {
                config.extend(&header);
                previous_header = header;
            }
            let value = quote_config_text(parts.next().unwrap_or(b"true"));
            config.extend([b"\t", variable.as_bytes(), b" = ", &value, b"\n"].concat());
        }
        config
    }

    fn should_copy_setting(&self, key: &str) -> bool {
        if self.is_source_primary {
            return !CHECKOUT_SETTING_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        }
        let (section, variable) = (key.split('.').next(), key.rsplit('.').next().unwrap_or_default());
        INERT_SETTINGS.iter().any(|(name, variables)| section == Some(name) && variables.contains(&variable))
    }

    /// Copies the shallow boundaries, the alternates and the local patterns, and shares the primary checkout's hooks.
    fn copy_auxiliary_files(&self, directory: &Path) -> Result<()> {
        let source = self.source_git_dir;
        if let Ok(alternates) = fs::read_to_string(source.join("objects/info/alternates")) {
            let paths = alternates.lines().filter_map(|line| source.join("objects").join(line).canonicalize().ok());
            let lines: String = paths.map(|path| format!("{}\n", path.display())).collect();
            fs::write(directory.join("objects/info/alternates"), lines)?;
        }
        fs::create_dir(directory.join("info"))?;
        for name in ["shallow", "info/exclude", "info/attributes"] {
            if source.join(name).is_file() {
                fs::copy(source.join(name), directory.join(name))?;
            }
        }
        if self.is_source_primary && source.join("hooks").is_dir() {
            let target = compute_relative_path(self.git_dir, &source.join("hooks"));
            std::os::unix::fs::symlink(target, directory.join("hooks"))?;
        }
        Ok(())
    }
}

/// Writes the lines `ID NAME SYMBOLIC_TARGET` of `listing` as the refs of `git_dir`.
fn write_refs(git_dir: &Path, listing: &[u8]) -> Result<()> {
    let mut packed_refs = Vec::new();
    for line in listing.split(|&byte| byte == b'\n') {
        match line.split(|&byte| byte == b' ').collect::<Vec<_>>()[..] {
            [id, name, b""] => packed_refs.extend([id, b" ", name, b"\n"].concat()),
            [_, name, target] => {
                let file = git_dir.join(decode_path(name));
                fs::create_dir_all(file.with_file_name(""))?;
                fs::write(file, [b"ref: ", target, b"\n"].concat())?;
            }
            _ => {}
        }
    }
    Ok(fs::write(git_dir.join("packed-refs"), packed_refs)?)
}

/// Quotes `text` as a value or a subsection name of a git config file.
fn quote_config_text(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
