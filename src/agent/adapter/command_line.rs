//! Builds the arguments, environment variables and support files for one launch of an assistant.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use crate::common::error::{Context, Result};
use crate::common::filesystem::create_private_directory;
use crate::context::app::AppContext;
use crate::process::Environment;

/// The arguments and the additional environment variables of a launch.
#[derive(Default)]
pub struct CommandLine {
    pub argv: Vec<OsString>,
    pub env: Environment,
}

impl CommandLine {
    /// Appends `args` to `argv`.
    pub fn add_args(&mut self, args: impl IntoIterator<Item = impl Into<OsString>>) {
        self.argv.extend(args.into_iter().map(Into::into));
    }

    /// Sets the environment variable `name` to `value`.
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }
}

/// Replaces each `{name}` in `template` with its value from `values`. Substituted text is not scanned again.
pub fn substitute_placeholders(template: &str, values: &[(&str, &str)]) -> String {
    let mut segments = template.split('{');
    let mut output = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let substitution =
            values.iter().find_map(|&(name, value)| Some((value, segment.strip_prefix(name)?.strip_prefix('}')?)));
        let (value, remainder) = substitution.unwrap_or(("{", segment));
        output.push_str(value);
        output.push_str(remainder);
    }
    output
}

/// Returns the directory of the files that assistants load. A sandboxed agent cannot write to it.
pub fn get_support_directory(app: &AppContext) -> PathBuf {
    app.directories.state.join("assistants")
}

/// Atomically writes `content` to `file_name` in the support directory, and returns the path.
pub fn write_support_file(app: &AppContext, file_name: &str, content: &str) -> Result<PathBuf> {
    let directory = get_support_directory(app);
    let path = directory.join(file_name);
    create_private_directory(&directory)?;
    let write_file = || -> std::io::Result<()> {
        let mut temporary_file = tempfile::NamedTempFile::new_in(&directory)?;
        temporary_file.write_all(content.as_bytes())?;
        temporary_file.persist(&path)?;
        Ok(())
    };
    write_file().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::substitute_placeholders;

    #[test]
    fn substitute_placeholders_placeholder_in_value_is_not_expanded() {
        assert_eq!(substitute_placeholders("{a}={b} {c} {", &[("a", "{b}"), ("b", "2")]), "{b}=2 {c} {");
    }
}
