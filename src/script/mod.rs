//! A workspace's scripts: resolving their definitions, running them, and recording their runs and output.

pub mod execute;
pub mod hooks;
pub mod layers;
mod log_paths;
pub mod output;
pub mod record;
pub mod settings;
pub mod setup;
pub mod slot;
pub mod tabs;

use std::ffi::OsStr;
use std::path::Path;

use crate::config::amux::AMUX_WORKSPACE_ROOT_VARIABLE;
use crate::config::scripts::Script;
use crate::config::variable_names::WORKSPACE_ROOT_VARIABLE;
use crate::process::{Command, Environment};

/// Builds the process that runs `command_line`, one command of `script`, in the checkout `directory`.
///
/// Every command of every script is built here.
pub fn build_command(script: Script, command_line: &str, directory: &Path, mut environment: Environment) -> Command {
    // Trust was verified for the script files in `directory`, so the root variables must not select another checkout.
    for name in [WORKSPACE_ROOT_VARIABLE, AMUX_WORKSPACE_ROOT_VARIABLE] {
        if let Some(root) = environment.get_mut(OsStr::new(name)) {
            *root = directory.into();
        }
    }
    Command::with_environment("/bin/sh", environment)
        .with_args(["-c", command_line])
        .with_working_directory(directory)
        .with_env_variable("PWD", directory)
        .with_label(format!("the {script} script"))
}
