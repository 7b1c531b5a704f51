//! Permits an agent to run the inspan commands that are intended for agents, without a dialog and inside its sandbox.

use std::path::Path;

use crate::agent::adapter::command_line::{CommandLine, write_support_file};
use crate::agent::adapter::gemini_paths::get_gemini_home;
use crate::agent::profile::integration::AccessMethod;
use crate::common::error::Result;
use crate::common::text::read_text_file;
use crate::config::file::MAX_CONFIG_FILE_BYTES;
use crate::context::app::AppContext;

/// The subcommands that an agent may run without a permission dialog.
///
/// Never add a whole command group, or a subcommand that executes another command. `workspace commit` is safe because
/// an agent can use it only on its own workspace.
const ALLOWED_SUBCOMMANDS: &[&str] = &[
    "agent check-in",
    "guide",
    "mail send",
    "mail inbox",
    "mail read",
    "mail reply",
    "mail archive",
    "mail log",
    "board add",
    "board list",
    "board show",
    "board edit",
    "board claim",
    "board move",
    "board backlog",
    "board todo",
    "board doing",
    "board review",
    "board done",
    "board verified",
    "board discarded",
    "board log",
    "board search",
    "board status-request",
    "board status-update",
    "team note",
    "team status",
    "workspace commit",
];

impl AccessMethod {
    /// Adds the arguments or variables that grant access to `command_line`, for an agent that runs in `worktree`.
    pub fn grant_access(
        self,
        app: &AppContext,
        command_line: &mut CommandLine,
        store_directory: &Path,
        worktree: &Path,
    ) -> Result<()> {
        let commands: Vec<String> =
            ALLOWED_SUBCOMMANDS.iter().map(|subcommand| format!("inspan {subcommand}")).collect();
        match self {
            Self::Claude => {
                command_line.add_args(commands.iter().map(|command| format!("--allowedTools=Bash({command} *)")))
            }
            Self::Codex => grant_codex_access(app, command_line, store_directory),
            Self::Gemini => grant_gemini_access(app, command_line, commands, worktree)?,
            Self::Opencode => command_line.set_env("INSPAN_ALLOWED_COMMANDS", serde_json::to_string(&commands)?),
        }
        Ok(())
    }
}

/// Reads the dotted `key` from the user's Codex config, so that a `-c` override can extend the value.
///
/// Returns `None` if the file is unreadable or invalid, which Codex reports itself.
pub fn read_codex_setting(app: &AppContext, key: &str) -> Option<toml::Value> {
    let codex_home = std::env::var_os("CODEX_HOME").map_or_else(|| app.directories.home.join(".codex"), Into::into);
    let source = read_text_file(&codex_home.join("config.toml"), MAX_CONFIG_FILE_BYTES).ok()?;
    key.split('.').try_fold(toml::Value::Table(source.parse().ok()?), |value, segment| value.get(segment).cloned())
}

/// Adds `store_directory` to the writable roots of the Codex sandbox.
///
/// With `--add-dir`, Codex would refuse to start in a read-only sandbox, which is the default in an untrusted directory.
fn grant_codex_access(app: &AppContext, command_line: &mut CommandLine, store_directory: &Path) {
    const WRITABLE_ROOTS_KEY: &str = "sandbox_workspace_write.writable_roots";
    let mut roots =
        read_codex_setting(app, WRITABLE_ROOTS_KEY).and_then(|roots| roots.as_array().cloned()).unwrap_or_default();
    roots.push(store_directory.display().to_string().into());
    command_line.add_args(["-c", &format!("{WRITABLE_ROOTS_KEY}={}", toml::Value::Array(roots))]);
    // A login shell can reset PATH, which would remove inspan from it.
    command_line.add_args(["-c", "allow_login_shell=false"]);
}

/// Passes Gemini CLI a policy that allows `commands`.
///
/// `--policy` replaces the user's policies, which can contain deny rules. So their default directory is passed too,
/// and nothing is granted if a settings file sets `policyPaths` or cannot be read.
fn grant_gemini_access(
    app: &AppContext,
    command_line: &mut CommandLine,
    commands: Vec<String>,
    worktree: &Path,
) -> Result<()> {
    let gemini_home = get_gemini_home(app);
    let system_settings_path =
        std::env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or("/etc/gemini-cli/settings.json".into());
    let settings_paths =
        [gemini_home.join("settings.json"), worktree.join(".gemini/settings.json"), system_settings_path.into()];
    let may_set_policy_paths = |path: &Path| {
        path.is_file() && read_text_file(path, MAX_CONFIG_FILE_BYTES).map_or(true, |text| text.contains("policyPaths"))
    };
    if settings_paths.iter().any(|path| may_set_policy_paths(path)) {
        return Ok(());
    }
    let policy = toml::toml! {
        [[rule]]
        toolName = "run_shell_command"
        commandPrefix = commands
        decision = "allow"
        priority = 100
    };
    let policy_path = write_support_file(app, "gemini-policy.toml", &policy.to_string())?;
    command_line
        .add_args([policy_path, gemini_home.join("policies")].map(|path| format!("--policy={}", path.display())));
    Ok(())
}
