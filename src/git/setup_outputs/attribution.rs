//! Decides whether a file that appeared during a setup is the script's output.
//!
//! The user or an agent can write to the checkout at the same time, and the file system does not record who wrote a
//! file. So a file is an output only on evidence, and is otherwise work.

use std::collections::BTreeSet;
use std::fs;
use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use crate::common::text::read_text_file;
use crate::git::isolation::python;

/// The directories and lock files that package managers generate.
const GENERATED_NAMES: [&str; 12] = [
    "Cargo.lock",
    "Gemfile.lock",
    "__pycache__",
    "bun.lock",
    "composer.lock",
    "node_modules",
    "package-lock.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "uv.lock",
    "yarn.lock",
];
const SCRIPT_EXTENSIONS: [&str; 9] = ["bash", "cjs", "js", "mjs", "pl", "py", "rb", "sh", "zsh"];
const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// The number of levels to which scripts that run other scripts are read.
const MAX_SCRIPT_DEPTH: usize = 3;
/// The operators of `test`, whose operand a script reads and does not create.
const FILE_TEST_OPERATORS: [&str; 5] = ["-d", "-e", "-f", "-r", "-s"];
/// A file that was modified longer than this after its creation may have had a second writer.
const MAX_WRITE_DURATION: Duration = Duration::from_millis(100);

/// Lists the file names in `commands`, and in the scripts that they run, which are relative to one of `directories`.
pub(super) fn list_mentioned_names(commands: &[String], directories: &[&Path]) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    let mut scripts = commands.to_vec();
    for _ in 0..=MAX_SCRIPT_DEPTH {
        let new_words = scripts.iter().flat_map(|script| list_path_words(script));
        let new_words = new_words.filter(|word| words.insert(word.to_string()));
        scripts = new_words.filter_map(|word| read_invoked_script(word, directories)).collect();
    }
    words.iter().flat_map(|word| word.split('/')).map(Into::into).collect()
}

/// Returns whether every component of `path` is one of `names`.
pub(super) fn is_path_mentioned(path: &Path, names: &BTreeSet<String>) -> bool {
    path.iter().all(|name| name.to_str().is_some_and(|name| names.contains(name)))
}

/// Returns the script that runs if `word` is a command or a script file.
fn read_invoked_script(word: &str, directories: &[&Path]) -> Option<String> {
    let read_project_file = |name: &str| {
        let path = Some(directories.first()?.join(name)).filter(|path| path.is_file())?;
        read_text_file(&path, MAX_SCRIPT_BYTES).ok()
    };
    match word {
        "make" => read_project_file("Makefile"),
        "just" => read_project_file("justfile"),
        "bun" | "npm" | "pnpm" | "yarn" => {
            let manifest: serde_json::Value = serde_json::from_str(&read_project_file("package.json")?).ok()?;
            let scripts = manifest["scripts"].as_object()?.values().filter_map(|script| script.as_str());
            Some(scripts.collect::<Vec<_>>().join("\n"))
        }
        _ => {
            // The first component can be a variable or `~`, which stands for one of `directories`.
            let relative_paths = [Some(word), word.split_once('/').map(|(_, rest)| rest)].into_iter().flatten();
            let mut paths = relative_paths.flat_map(|path| directories.iter().map(move |root| root.join(path)));
            paths.find_map(|path| read_script_file(&path))
        }
    }
}

/// Splits the lines of `script` that are not comments into words that could be paths.
fn list_path_words(script: &str) -> Vec<&str> {
    let is_separator = |character: char| !character.is_alphanumeric() && !"._-+@/".contains(character);
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<&str> = lines.flat_map(|line| line.split(is_separator)).filter(|word| !word.is_empty()).collect();
    let is_tested = |index: usize| index > 0 && FILE_TEST_OPERATORS.contains(&words[index - 1]);
    (0..words.len()).filter(|&index| !is_tested(index)).map(|index| words[index]).collect()
}

fn read_script_file(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok().filter(Metadata::is_file)?;
    let is_script = metadata.permissions().mode() & 0o111 != 0
        || path.extension().is_some_and(|extension| SCRIPT_EXTENSIONS.iter().any(|known| extension == *known));
    if is_script { read_text_file(path, MAX_SCRIPT_BYTES).ok() } else { None }
}

/// What is known about one run of a setup script.
pub(super) struct SetupEvidence<'a> {
    /// The checkout in which the script runs.
    pub root: &'a Path,
    pub primary_root: &'a Path,
    /// The result of [`list_mentioned_names`].
    pub mentioned_names: &'a BTreeSet<String>,
}

impl SetupEvidence<'_> {
    /// Returns whether the new file at the relative `path`, which has `metadata`, is an output of the script.
    pub fn is_output(&self, path: &Path, metadata: &Metadata) -> bool {
        let mut ancestors = path.ancestors().filter(|ancestor| ancestor.file_name().is_some());
        if ancestors.clone().any(|ancestor| self.is_generated_by_package_manager(ancestor)) {
            return true;
        }
        if metadata.is_symlink() {
            return self.is_mentioned(path) || self.is_link_to_primary_checkout(path);
        }
        self.is_mentioned(path) && !was_rewritten(metadata)
            || ancestors.any(|ancestor| self.is_mentioned(ancestor))
                && self.is_copy_from_primary_checkout(path, metadata)
    }

    fn is_generated_by_package_manager(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        GENERATED_NAMES.contains(&&*name)
            || name.ends_with(".egg-info")
            || python::is_environment_root(&self.root.join(path))
            || self.root.join(path).join("CACHEDIR.TAG").is_file()
    }

    /// Returns whether the script names every component of `path`.
    pub fn is_mentioned(&self, path: &Path) -> bool {
        is_path_mentioned(path, self.mentioned_names)
    }

    fn is_link_to_primary_checkout(&self, path: &Path) -> bool {
        let target = self.root.join(path).canonicalize().ok();
        self.root != self.primary_root && target.is_some() && target == self.primary_root.join(path).canonicalize().ok()
    }

    fn is_copy_from_primary_checkout(&self, path: &Path, metadata: &Metadata) -> bool {
        let original_path = self.primary_root.join(path);
        self.root != self.primary_root
            && original_path.metadata().is_ok_and(|original| original.is_file() && original.len() == metadata.len())
            && fs::read(original_path).is_ok_and(|original| fs::read(self.root.join(path)).ok() == Some(original))
    }
}

fn was_rewritten(metadata: &Metadata) -> bool {
    let (Ok(created_at), Ok(modified_at)) = (metadata.created(), metadata.modified()) else { return false };
    modified_at.duration_since(created_at).is_ok_and(|duration| duration > MAX_WRITE_DURATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_mentioned_names_with_comment_and_file_test_omits_their_names() {
        let commands = ["# see notes\n[ -e gate ] && cp $ROOT/a.example config/a".to_owned()];
        let names = list_mentioned_names(&commands, &[]);
        assert_eq!(Vec::from_iter(names), ["-e", "ROOT", "a", "a.example", "config", "cp"]);
    }
}
