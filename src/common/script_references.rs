//! Finds the script files of a checkout that a shell command references.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::common::error::{Context, Result};
use crate::common::text::read_text_file;

const INTERPRETERS: [&str; 18] = [
    ".", "source", "sh", "bash", "zsh", "dash", "fish", "python", "python3", "node", "ruby", "perl", "php", "deno",
    "bun", "tsx", "ts-node", "lua",
];
const SCRIPT_EXTENSIONS: [&str; 14] =
    ["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "mk"];
const COMMAND_SEPARATORS: [char; 7] = [';', '&', '|', '(', ')', '`', '\n'];
const READ_BUFFER_BYTES: usize = 64 << 10;
const MAX_DISPLAYED_FILE_BYTES: usize = 1 << 20;

/// A file or directory in a checkout.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReferencedFile {
    /// The normalized path, relative to `checkout`.
    pub path: String,
    pub checkout: PathBuf,
}

impl ReferencedFile {
    /// Returns `path` joined to `checkout`.
    pub fn get_absolute_path(&self) -> PathBuf {
        self.checkout.join(&self.path)
    }
}

/// Returns the SHA-256 digest of the file at `path`, and its text or a placeholder for display.
pub fn read_digest_and_text(path: &Path) -> Result<(String, String)> {
    let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; READ_BUFFER_BYTES];
    while let byte_count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..byte_count]);
    }
    let digest = hex::encode(hasher.finalize());
    let text = read_text_file(path, MAX_DISPLAYED_FILE_BYTES)
        .unwrap_or_else(|_| format!("(not text, or too large to show; SHA-256 {digest})\n"));
    Ok((digest, text))
}

/// Lists the script files that `command` references when it runs in `checkout`. The list can have duplicates.
///
/// `root_variables` has the name and the value of each variable that holds the root of a checkout.
pub fn find_referenced_scripts(
    command: &str,
    checkout: &Path,
    root_variables: &[(&str, &Path)],
) -> Vec<ReferencedFile> {
    CommandScanner { checkout, root_variables, includes_source_files: true }.find_scripts(command)
}

/// Lists the files of `checkout` that `command` names and that are executable, or are the script of an interpreter.
///
/// A source file that is only an argument, as that of a linter is, is omitted. The list can have duplicates.
pub fn find_executed_scripts(command: &str, checkout: &Path) -> Vec<ReferencedFile> {
    CommandScanner { checkout, root_variables: &[], includes_source_files: false }.find_scripts(command)
}

/// The checkouts that a command's paths can refer to, and which files count as scripts.
struct CommandScanner<'a> {
    checkout: &'a Path,
    root_variables: &'a [(&'a str, &'a Path)],
    /// Any file with the extension of a script counts.
    includes_source_files: bool,
}

impl CommandScanner<'_> {
    fn find_scripts(&self, command: &str) -> Vec<ReferencedFile> {
        let command = command.replace("$(git rev-parse --show-toplevel)", ".").replace('<', " < ").replace('>', " > ");
        // Scanning with the quotes finds paths that contain spaces. Scanning without them finds `sh -c './x.sh'`.
        let mut scripts = self.scan_command(&command);
        scripts.extend(self.scan_command(&command.replace(['"', '\''], "")));
        scripts
    }

    fn scan_command(&self, command: &str) -> Vec<ReferencedFile> {
        let mut scripts = Vec::new();
        // A `cd` can fail or end with its subshell, so any earlier directory can still be the working directory.
        let mut working_directories = vec![ReferencedFile { path: String::new(), checkout: self.checkout.into() }];
        for simple_command in command.split(COMMAND_SEPARATORS) {
            let words = shlex::split(simple_command)
                .unwrap_or_else(|| simple_command.split_whitespace().map(Into::into).collect());
            let mut previous_word = "";
            let mut follows_interpreter = false;
            for word in &words {
                let mut candidates: Vec<_> =
                    working_directories.iter().filter_map(|directory| self.resolve_path(word, directory)).collect();
                match previous_word {
                    ">" => {}
                    "cd" | "pushd" => {
                        candidates.retain(|candidate| {
                            candidate.get_absolute_path().is_dir() && !working_directories.contains(candidate)
                        });
                        working_directories.extend(candidates);
                    }
                    _ => {
                        candidates
                            .retain(|candidate| self.is_script(&candidate.get_absolute_path(), follows_interpreter));
                        // Only an interpreter's first file argument is its script.
                        follows_interpreter &= candidates.is_empty();
                        scripts.extend(candidates);
                    }
                }
                let program_name = word.rsplit('/').next().unwrap_or_default();
                follows_interpreter |= INTERPRETERS.contains(&program_name);
                // The arguments after `python -m` belong to a module.
                follows_interpreter &= self.includes_source_files || word != "-m";
                previous_word = word;
            }
        }
        scripts
    }

    fn is_script(&self, path: &Path, follows_interpreter: bool) -> bool {
        let is_source_file = self.includes_source_files
            && path.extension().is_some_and(|extension| SCRIPT_EXTENSIONS.iter().any(|known| extension == *known));
        path.metadata().is_ok_and(|metadata| {
            let is_executable = metadata.permissions().mode() & 0o111 != 0;
            metadata.is_file() && (follows_interpreter || is_source_file || is_executable)
        })
    }

    /// Resolves `word` as a path from `working_directory`, or returns `None` if it is outside its checkout.
    fn resolve_path(&self, word: &str, working_directory: &ReferencedFile) -> Option<ReferencedFile> {
        let variable_match =
            self.root_variables.iter().find_map(|&(name, root)| Some((root, strip_variable_prefix(word, name)?)));
        let (checkout, path) = if let Some((root, path)) = variable_match {
            (root, normalize_path(path)?)
        } else if word.starts_with('/') {
            return None;
        } else {
            let path = strip_variable_prefix(word, "PWD").unwrap_or(word);
            (working_directory.checkout.as_path(), normalize_path(&format!("{}/{path}", working_directory.path))?)
        };
        Some(ReferencedFile { path, checkout: checkout.into() })
    }
}

/// Returns the rest of `word` if its first path component is `$NAME` or `${NAME}`.
fn strip_variable_prefix<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    let rest = word.strip_prefix(&format!("${name}")).or(word.strip_prefix(&format!("${{{name}}}")))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// Removes empty, `.` and `..` components, or returns `None` if `path` leaves its root.
pub fn normalize_path(path: &str) -> Option<String> {
    let mut components = Vec::new();
    for component in path.split('/') {
        match component {
            "" | "." => {}
            ".." => {
                components.pop()?;
            }
            _ => components.push(component),
        }
    }
    Some(components.join("/"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;

    use super::*;

    #[test]
    fn find_referenced_scripts_with_data_and_output_files_returns_only_scripts() {
        let checkout = tempfile::tempdir().unwrap();
        for name in ["a.sh", "my tool.py", "plain", "data.txt", "out.sh"] {
            fs::write(checkout.path().join(name), "").unwrap();
        }
        let command = r#"cat data.txt > out.sh&&sh -c './a.sh'; "${ROOT}/my tool.py" | bash -e plain"#;
        let scripts = find_referenced_scripts(command, checkout.path(), &[("ROOT", checkout.path())]);
        let paths: BTreeSet<&str> = scripts.iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, BTreeSet::from(["a.sh", "my tool.py", "plain"]));
    }

    #[test]
    fn find_referenced_scripts_with_equivalent_commands_returns_same_script() {
        let checkout = tempfile::tempdir().unwrap();
        fs::create_dir(checkout.path().join("bin")).unwrap();
        fs::write(checkout.path().join("bin/tool"), "").unwrap();
        for command in [
            "sh bin/tool>log",
            "sh<bin/tool",
            "bash -euo pipefail bin/tool",
            "sh bin/../bin//tool",
            "cd bin && sh tool",
            "cd \"$ROOT\"/bin; sh $PWD/tool",
        ] {
            let scripts = find_referenced_scripts(command, checkout.path(), &[("ROOT", checkout.path())]);
            assert_eq!(scripts.first().map(|file| file.path.as_str()), Some("bin/tool"), "{command}");
        }
    }
}
