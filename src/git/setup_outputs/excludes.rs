//! Makes a git command ignore the setup outputs of its checkout.
//!
//! git has no exclude file for one worktree. So the command gets a `core.excludesFile` with the user's patterns and the
//! outputs, through a conditional include that does not apply in submodules or other repositories.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::common::filesystem::write_atomically;
use crate::git::setup_outputs::record::{SetupOutputs, SetupRecord};
use crate::git::{Git, parse_nul_paths};
use crate::process::Command;

/// The git commands through which inspan finds untracked files.
const EXCLUDING_COMMANDS: [&str; 4] = ["add", "commit", "ls-files", "status"];
/// The arguments that list untracked files, including setup outputs.
const UNFILTERED_LISTING_ARGS: [&str; 5] = ["ls-files", "--exclude-standard", "--others", "--full-name", "-z"];
const EXCLUDES_FILE: &str = "inspan-setup-excludes";
const CONFIG_FILE: &str = "inspan-setup-config";
const CONFIG_FILE_VARIABLE: &str = "INSPAN_SETUP_CONFIG";

impl Git {
    /// Adds the option that ignores setup outputs to `command`, which gets the subcommand and its `args` next.
    pub(in crate::git) fn exclude_setup_outputs(&self, command: Command, args: &[&str]) -> Command {
        if args == UNFILTERED_LISTING_ARGS || !args.iter().any(|arg| EXCLUDING_COMMANDS.contains(arg)) {
            return command;
        }
        let patterns = self.format_setup_output_patterns();
        let Some(git_dir) = self.get_git_dir().to_str().filter(|_| !patterns.is_empty()) else { return command };
        match self.write_exclude_config(git_dir, &patterns) {
            Ok(config_path) => command
                .with_arg(format!("--config-env=includeIf.gitdir:{}.path={CONFIG_FILE_VARIABLE}", escape_glob(git_dir)))
                .with_env_variable(CONFIG_FILE_VARIABLE, config_path),
            Err(error) => {
                log::warn!("the outputs of the setup script count as changes: {error:#}");
                command
            }
        }
    }

    /// Formats the current setup outputs as `.gitignore` lines. The result is an input of `git status`.
    pub(in crate::git) fn format_setup_output_patterns(&self) -> String {
        let Some(record) = self.work_tree.as_ref().and_then(|_| SetupRecord::load_for_checkout(self)) else {
            return String::new();
        };
        let paths = collapse_directories(self.get_working_directory(), &record.list_current_outputs(self));
        paths.iter().map(|path| format!("/{}\n", escape_glob(&path.to_string_lossy()))).collect()
    }

    /// Lists the untracked files that are not ignored, including setup outputs.
    pub(super) fn list_untracked_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(parse_nul_paths(&self.build_command(UNFILTERED_LISTING_ARGS).capture_bytes()?))
    }

    /// Writes the exclude file and a config file that selects it, and returns the path of the config file.
    fn write_exclude_config(&self, git_dir: &str, patterns: &str) -> Result<PathBuf> {
        let user_file = self.resolve_user_file("core.excludesfile", "git/ignore");
        let user_file = user_file.ok_or_else(|| anyhow::anyhow!("cannot resolve the path in core.excludesFile"))?;
        let user_patterns = if user_file.is_file() { fs::read(user_file)? } else { Vec::new() };
        let excludes = [&user_patterns[..], b"\n", patterns.as_bytes()].concat();
        write_if_changed(&self.get_git_dir().join(EXCLUDES_FILE), &excludes)?;

        let quoted_directory = git_dir.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let config = format!("[core]\nexcludesFile = \"{quoted_directory}/{EXCLUDES_FILE}\"\n");
        let config_path = self.get_git_dir().join(CONFIG_FILE);
        write_if_changed(&config_path, config.as_bytes())?;
        Ok(config_path)
    }
}

fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if path.is_file() && fs::read(path)? == content { Ok(()) } else { write_atomically(path, content) }
}

fn escape_glob(text: &str) -> String {
    text.chars()
        .flat_map(|character| "*?[\\ ".contains(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

/// Replaces the outputs in a directory that holds nothing else by that directory, because git tests every pattern
/// against every path.
fn collapse_directories<'a>(root: &Path, outputs: &'a SetupOutputs) -> BTreeSet<PathBuf> {
    let iter_parents = |path: &'a Path| path.ancestors().skip(1).filter(|parent| parent.file_name().is_some());
    let directories: BTreeSet<&Path> = outputs.keys().flat_map(|path| iter_parents(path)).collect();
    let mut is_collapsible: HashMap<&Path, bool> = HashMap::new();
    // In reverse order, a directory follows its subdirectories.
    for directory in directories.into_iter().rev() {
        let is_output = |entry: std::io::Result<fs::DirEntry>| {
            let Ok(path) = entry.map(|entry| directory.join(entry.file_name())) else { return false };
            outputs.contains_key(&path) || is_collapsible.get(path.as_path()) == Some(&true)
        };
        let has_only_outputs = root.join(directory).read_dir().is_ok_and(|mut entries| entries.all(is_output));
        is_collapsible.insert(directory, has_only_outputs);
    }
    let collapse_path =
        |path: &'a PathBuf| iter_parents(path).filter(|parent| is_collapsible[parent]).last().unwrap_or(path);
    outputs.keys().map(collapse_path).map(Path::to_owned).collect()
}
