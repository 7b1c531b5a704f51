//! Finds an external program, and checks its version.

use std::path::{Path, PathBuf};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::process::Command;

define_error_codes! {
    /// git or tmux is not on `PATH`.
    PROGRAM_NOT_FOUND: Failed,
    /// git or tmux is older than the minimum supported version.
    PROGRAM_TOO_OLD: Failed,
}

/// An external program and its minimum supported version.
pub struct ProgramRequirement {
    pub name: &'static str,
    pub version_flag: &'static str,
    pub minimum_version: (u32, u32),
}

impl ProgramRequirement {
    /// Returns the path of the program on `PATH`.
    pub fn find_executable(&self) -> Result<PathBuf> {
        let Self { name, minimum_version: (major, minor), .. } = *self;
        which::which(name).map_err(|_| {
            let message = format!("{name} is not on PATH; inspan needs {name} {major}.{minor} or later");
            Diagnostic::new(PROGRAM_NOT_FOUND, message).with_hint(self.format_package_hint("install")).into()
        })
    }

    /// Runs `executable`, and fails if it reports a version below the minimum.
    pub fn check_version(&self, executable: &Path) -> Result<()> {
        let Self { name, version_flag, minimum_version: (major, minor) } = *self;
        let output = Command::new(executable).with_arg(version_flag).capture_text()?;
        // A build from source may report no number ("tmux master"), and counts as recent.
        if parse_version(&output).is_none_or(|version| version >= (major, minor)) {
            return Ok(());
        }
        let message = format!("inspan needs {name} {major}.{minor} or later, but {} is {output}", executable.display());
        Err(Diagnostic::new(PROGRAM_TOO_OLD, message).with_hint(self.format_package_hint("upgrade")).into())
    }

    fn format_package_hint(&self, verb: &str) -> String {
        format!("{verb} it, for example with `sudo apt install {0}` or `brew install {0}`", self.name)
    }
}

fn parse_version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    numbers.next().zip(numbers.next())
}

#[cfg(test)]
mod tests {
    use super::parse_version;

    #[test]
    fn parse_version_program_output_returns_major_and_minor() {
        assert_eq!(parse_version("tmux 3.2a"), Some((3, 2)));
        assert_eq!(parse_version("tmux next-3.10"), Some((3, 10)));
        assert_eq!(parse_version("git version 2.39.5 (Apple Git-154)"), Some((2, 39)));
        assert_eq!(parse_version("tmux master"), None);
    }
}
