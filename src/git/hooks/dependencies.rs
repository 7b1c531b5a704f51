//! Finds the files that decide what a hook does: the scripts that it names, and the config of its hook manager.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use walkdir::WalkDir;

use crate::common::error::Result;
use crate::common::script_references::{find_executed_scripts, normalize_path};
use crate::git::Git;
use crate::git::approval::ProgramContent;
use crate::git::discover::find_checkout_at;

/// Matches a call of pre-commit, or of its reimplementation prek.
static PRE_COMMIT_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"hook-impl|\b(pre[-_]commit|prek) run\b").expect("the pattern is valid"));
/// Matches the option with which a hook names the config of its manager.
static CONFIG_OPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"--config[= ]["']?([^\s"')]+)"#).expect("the pattern is valid"));
/// Matches a command in the config of pre-commit (`entry`) or of lefthook (`run`), in YAML, TOML or JSON.
static MANAGER_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\b(?:entry|run)"?\s*[:=]\s*(.+)"#).expect("the pattern is valid"));
/// Matches an absolute path to a directory of installed dependencies. The path has no character that a shell expands.
static DEPENDENCY_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?<prefix>[\s="'])(?<root>/[A-Za-z0-9_./@+-]*?)(?<directory>/(node_modules|\.?venv)/)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

const PRE_COMMIT_CONFIG_FILES: [&str; 3] = [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];
const LEFTHOOK_CONFIG_STEMS: [&str; 6] =
    ["lefthook", ".lefthook", ".config/lefthook", "lefthook-local", ".lefthook-local", ".config/lefthook-local"];
const LEFTHOOK_CONFIG_EXTENSIONS: [&str; 5] = ["yml", "yaml", "toml", "json", "jsonc"];

impl Git {
    /// Returns the hook script at `path`, the files beside it that it uses, and the dependencies of their commands.
    pub(super) fn list_script_contents(&self, path: &Path) -> Result<Vec<ProgramContent>> {
        let script = self.mask_checkout_paths(self.read_file_content(path)?);
        let adjacent_files = list_adjacent_files(path, &script.text);
        let mut contents = vec![script];
        for file in adjacent_files {
            contents.push(self.read_file_content(&file)?);
        }
        let lines = contents.iter().flat_map(|content| content.text.lines());
        let commands = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with('#'))).join("\n");
        contents.extend(self.list_command_dependencies(&commands)?);
        Ok(contents)
    }

    /// Replaces the checkout in each path to an installed dependency with a placeholder.
    ///
    /// lefthook and pre-commit write their own path into the shared hook, so the setup of each workspace changes it.
    fn mask_checkout_paths(&self, script: ProgramContent) -> ProgramContent {
        let text = DEPENDENCY_PATH.replace_all(&script.text, |captures: &Captures| {
            let root = Path::new(&captures["root"]);
            let is_checkout =
                find_checkout_at(root).ok().flatten().is_some_and(|paths| paths.common_dir == self.common_dir);
            let root = if is_checkout || !root.exists() { "<checkout>" } else { &captures["root"] };
            format!("{}{root}{}", &captures["prefix"], &captures["directory"])
        });
        if text == script.text { script } else { ProgramContent::from_text(script.name, text.into_owned()) }
    }

    /// Returns the config of each hook manager that `command` calls, and the scripts that either of them names.
    pub(super) fn list_command_dependencies(&self, command: &str) -> Result<Vec<ProgramContent>> {
        let root = self.get_hook_root();
        let mut contents = Vec::new();
        let mut commands = vec![command.to_owned()];
        for path in list_manager_files(command, root) {
            if root.join(&path).is_file() {
                let content = self.read_file_content(&root.join(&path))?;
                commands.extend(MANAGER_COMMAND.captures_iter(&content.text).map(|captures| captures[1].to_owned()));
                contents.push(content);
            } else {
                contents.extend(self.find_removed_file(&path)?);
            }
        }
        let scripts = commands.iter().flat_map(|command| find_executed_scripts(command, root));
        let paths = Vec::from_iter(BTreeSet::from_iter(scripts.map(|script| PathBuf::from(script.path))));
        // An ignored file is the output of a build or an installation. If git fails, every file needs approval.
        let ignored_paths = if paths.is_empty() { None } else { self.filter_ignored_paths(&paths).ok() };
        for path in paths.iter().filter(|path| !ignored_paths.as_ref().is_some_and(|ignored| ignored.contains(path))) {
            contents.push(self.read_file_content(&root.join(path))?);
        }
        Ok(contents)
    }

    /// Returns the removal of `path` as a content, if the primary checkout has that file and so had the commit at which
    /// this checkout's branch left it. Removing a hook changes what is verified, as editing it does.
    pub(super) fn find_removed_file(&self, path: &Path) -> Result<Option<ProgramContent>> {
        let Some(path) = path.to_str().filter(|_| path.is_relative()).and_then(normalize_path) else { return Ok(None) };
        let other_root = self.policy.primary_checkout.as_deref().filter(|root| *root != self.get_hook_root());
        let Some(primary) =
            other_root.filter(|root| root.join(&path).is_file()).and_then(|_| self.open_primary_checkout())
        else {
            return Ok(None);
        };
        let Some(primary_head) = primary.resolve_commit("HEAD")? else { return Ok(None) };
        let fork_point = self.build_command(["merge-base", "HEAD", primary_head.as_str()]).capture_output()?;
        if !fork_point.status.success() {
            return Ok(None);
        }
        let entry = self.build_command(["ls-tree", &fork_point.get_stdout_text(), "--", &path]).capture_text()?;
        // A file that still exists has been turned off only if it was executable.
        let mode_prefix = if self.get_hook_root().join(&path).exists() { "100755" } else { "1" };
        let name = self.policy.format_file_name(path.as_ref());
        Ok(entry.starts_with(mode_prefix).then(|| ProgramContent::from_removed_file(name)))
    }
}

/// Lists the files beside the script at `path` that its `text` names, and those such as `NAME.d/*` and `NAME.legacy`.
fn list_adjacent_files(path: &Path, text: &str) -> Vec<PathBuf> {
    let (Some(directory), Some(script_name)) = (path.parent(), path.file_name()) else { return Vec::new() };
    let chained_names = ["d", "legacy", "local"].map(|suffix| format!("{}.{suffix}", script_name.display()));
    let mut paths = BTreeSet::from_iter(chained_names.iter().flat_map(|name| list_files_under(&directory.join(name))));
    // The directory is usually a variable or a command substitution, which a slash and the file's path follow.
    for word in text.split(|character: char| character.is_whitespace() || "\"'();&|`}".contains(character)) {
        let relative_path = word.split_once('/').filter(|(prefix, _)| prefix.is_empty() || prefix.starts_with('$'));
        paths.extend(relative_path.map(|(_, rest)| directory.join(rest.trim_start_matches('/'))));
    }
    paths.into_iter().filter(|file| file != path && file.is_file()).collect()
}

/// Lists the paths, relative to `root`, at which the hook managers that `command` calls read their config and scripts.
fn list_manager_files(command: &str, root: &Path) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    if PRE_COMMIT_CALL.is_match(command) {
        paths.extend(PRE_COMMIT_CONFIG_FILES.map(PathBuf::from));
        paths.extend(CONFIG_OPTION.captures_iter(command).map(|captures| PathBuf::from(&captures[1])));
    }
    if command.contains("lefthook") {
        for stem in LEFTHOOK_CONFIG_STEMS {
            paths.extend(LEFTHOOK_CONFIG_EXTENSIONS.map(|extension| PathBuf::from(format!("{stem}.{extension}"))));
            let scripts = if stem.starts_with('.') { list_files_under(&root.join(stem)) } else { Vec::new() };
            paths.extend(scripts.iter().filter_map(|script| Some(script.strip_prefix(root).ok()?.to_owned())));
        }
    }
    paths
}

/// Lists the files under `path`, or `path` itself if it is a file.
fn list_files_under(path: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(path).into_iter().filter_entry(|entry| entry.file_name() != "__pycache__");
    entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}
