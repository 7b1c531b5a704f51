//! Runs commands as an agent does: with the variables of its launch, and with the file access of a sandbox.

use std::path::PathBuf;

use super::{CommandResult, INSPAN_EXECUTABLE, TestEnvironment};

pub fn get_store_directory(env: &TestEnvironment) -> PathBuf {
    std::fs::read_dir(env.get_state_directory().join("projects")).unwrap().next().unwrap().unwrap().path()
}

pub fn run_as_agent(env: &TestEnvironment, agent: &str, line: &str) -> CommandResult {
    let mut command = env.build_inspan_command(line);
    env.spawn_command(command.env("INSPAN_AGENT", agent).env("INSPAN_PROJECT_STORE", get_store_directory(env)))
        .wait_for_exit()
}

/// Makes inspan's state and the git directory read-only, except for the given directories, until it is dropped.
pub struct Sandbox<'a>(&'a TestEnvironment);

impl<'a> Sandbox<'a> {
    pub fn with_writable_directories(env: &'a TestEnvironment, directories: &[PathBuf]) -> Self {
        env.run_shell(&env.home, "chmod -R a-w .local/state shop/.git");
        for directory in directories {
            env.run_shell(directory, "chmod -R u+w .");
        }
        Self(env)
    }

    /// Runs `line` without access to tmux, and without root's capabilities to bypass file modes.
    pub fn run_as_agent(&self, agent: &str, line: &str) -> CommandResult {
        let env = self.0;
        let is_root = rustix::process::geteuid().is_root();
        let mut command = env.build_command(if is_root { "setpriv" } else { "env" });
        command.args(is_root.then_some("--bounding-set=-dac_override,-dac_read_search,-fowner"));
        command.arg(INSPAN_EXECUTABLE).args(shlex::split(line).unwrap()).env("TMUX_TMPDIR", env.home.join("mock"));
        let variables = env.wait_for_mock_launch(agent)["env"].take();
        let inspan_variables = variables.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("INSPAN_"));
        command.envs(inspan_variables.map(|(name, value)| (name, value.as_str().unwrap())));
        env.spawn_command(command.current_dir(variables["INSPAN_WORKSPACE_ROOT"].as_str().unwrap())).wait_for_exit()
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        self.0.run_shell(&self.0.home, "chmod -R u+w .local/state shop/.git");
    }
}
