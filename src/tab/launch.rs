//! The launch file, and the launcher that tmux runs in each tab to execute it.
//!
//! The directory, the environment and the arguments come from a private file, so that no secret or prompt passes through
//! tmux, nothing is typed into a shell, and the server's stale environment is not used.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

use fs2::FileExt;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::common::error::{Context, Diagnostic, Error, Result, define_error_codes};
use crate::common::filesystem;
use crate::common::id::LaunchId;
use crate::config::directories::Directories;
use crate::context::environment::PANE_VARIABLES;
use crate::context::program_cache;
use crate::context::worker::WorkerCommand;
use crate::db::StateDb;
use crate::process::{Command, Environment};
use crate::tmux::Tmux;
use crate::{process, tmux};

define_error_codes! {
    /// The command that opened a tab exited before it recorded the tab, so the tab's program was not started.
    TAB_LAUNCH_ABORTED: Failed,
}

/// The process that a launcher becomes.
pub(super) struct LaunchSpec {
    pub directory: PathBuf,
    pub argv: Vec<OsString>,
    pub environment: Environment,
}

/// The JSON content of a launch file.
#[derive(Serialize, Deserialize)]
struct SerializedLaunch {
    tab: LaunchId,
    dir: OsString,
    argv: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

/// A launch file under an exclusive lock, which blocks the launcher. Dropping it releases the lock and deletes the file.
pub(super) struct LockedLaunchFile(NamedTempFile);

impl LockedLaunchFile {
    /// Keeps the file when this value is dropped. The launcher deletes it instead.
    pub fn disable_cleanup(mut self) -> Self {
        self.0.disable_cleanup(true);
        self
    }
}

impl LaunchSpec {
    /// Writes and locks the launch file of `token`. Returns the file and the argv of its launcher.
    pub fn write_launch_file(
        self,
        directories: &Directories,
        token: &LaunchId,
    ) -> Result<(LockedLaunchFile, Vec<OsString>)> {
        let launch_directory = get_launch_directory(directories);
        filesystem::create_private_directory(&launch_directory)?;
        let content = serde_json::to_vec(&SerializedLaunch {
            tab: token.clone(),
            dir: self.directory.into(),
            argv: self.argv,
            env: self.environment.into_iter().collect(),
        })?;
        let file = create_locked_file(&launch_directory, &content)
            .with_context(|| format!("cannot write to {}", launch_directory.display()))?;
        let launcher_argv = WorkerCommand::Launch { file: file.path() }.build_argv()?;
        Ok((LockedLaunchFile(file), launcher_argv))
    }
}

/// Returns the directory that holds the launch files.
pub(super) fn get_launch_directory(directories: &Directories) -> PathBuf {
    directories.state.join("launches")
}

fn create_locked_file(directory: &Path, content: &[u8]) -> std::io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in("", directory)?;
    file.write_all(content)?;
    file.as_file().lock_exclusive()?;
    Ok(file)
}

/// Replaces this process with the program that the launch file at `path` describes. Returns only on failure.
pub fn exec_launch_file(path: &Path) -> Error {
    match prepare_launch_command(path) {
        Ok(command) => command.replace_process(),
        Err(error) => error,
    }
}

fn prepare_launch_command(path: &Path) -> Result<Command> {
    let SerializedLaunch { tab: token, dir: directory, argv, env: variables } = consume_launch_file(path)?;
    let state_directory = path.ancestors().nth(2).context("the launch file is not in the state directory")?;
    let state_db = StateDb::open_in_directory(state_directory)?;
    if state_db.query_optional_row("SELECT 1 FROM tabs WHERE token = ?", [&token], |_| Ok(()))?.is_none() {
        close_launcher_pane(&state_db, &token)?;
        let message = "the command that opened this tab exited before recording it, so no program was started";
        return Err(Diagnostic::new(TAB_LAUNCH_ABORTED, message).into());
    }
    std::env::set_current_dir(&directory).with_context(|| format!("cannot enter {}", directory.display()))?;

    let mut environment: Environment = variables.into_iter().collect();
    environment.extend(PANE_VARIABLES.iter().filter_map(|&name| Some((name.into(), std::env::var_os(name)?))));
    environment.insert("PWD".into(), directory);
    ensure_inspan_on_path(&mut environment)?;
    // tmux sets SHELL to its `default-shell`.
    let program = argv.first().cloned().or_else(|| std::env::var_os("SHELL")).unwrap_or_else(|| "/bin/sh".into());
    Ok(Command::with_environment(program, environment).with_args(argv.iter().skip(1)))
}

/// Waits for the writer to release the launch file, then deletes and parses it.
fn consume_launch_file(path: &Path) -> Result<SerializedLaunch> {
    let file = File::open(path).context("this tab's launch file was already consumed; restart the tab with inspan")?;
    file.lock_exclusive()?;
    std::fs::remove_file(path)?;
    Ok(serde_json::from_reader(BufReader::new(file))?)
}

fn close_launcher_pane(state_db: &StateDb, token: &LaunchId) -> Result<()> {
    let tmux_program = program_cache::locate_program(state_db, &tmux::REQUIREMENT)?;
    let tmux = Tmux::find_enclosing_server(tmux_program).context("the launcher is not running in a tmux pane")?;
    let panes = tmux.list_panes()?;
    let launcher_panes: Vec<_> = panes.iter().filter(|pane| pane.token.as_ref() == Some(token)).collect();
    tmux.close_panes(&launcher_panes)
}

fn ensure_inspan_on_path(environment: &mut Environment) -> Result<()> {
    if !iter_path_directories(environment).any(|directory| directory.join("inspan").is_file()) {
        extend_path(environment, process::get_current_executable()?.parent().map(Path::to_owned));
    }
    Ok(())
}

/// Appends to `PATH` each of `directories` that it lacks.
pub(super) fn extend_path(environment: &mut Environment, directories: impl IntoIterator<Item = PathBuf>) {
    let missing_directories: Vec<PathBuf> = directories
        .into_iter()
        .filter(|directory| iter_path_directories(environment).all(|entry| entry != *directory))
        .collect();
    if !missing_directories.is_empty()
        && let Ok(search_path) = std::env::join_paths(iter_path_directories(environment).chain(missing_directories))
    {
        environment.insert("PATH".into(), search_path);
    }
}

fn iter_path_directories(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    environment.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths)
}

#[cfg(test)]
mod stored_format_tests {
    use super::SerializedLaunch;
    use crate::db::format_assertions::assert_json_round_trip;

    #[test]
    fn launch_file_stored_json_round_trips() {
        assert_json_round_trip::<SerializedLaunch>(
            r#"{
                "tab": "t480440e69ed2fab",
                "dir": {"Unix": [47, 97]},
                "argv": [{"Unix": [115, 104]}],
                "env": [[{"Unix": [65]}, {"Unix": [255]}]]
            }"#,
        );
    }
}
