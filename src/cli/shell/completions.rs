//! `inspan completions`.

use clap_complete::env::Shells;

use crate::cli::shell::Shell;
use crate::common::error::{Context, Result};
use crate::ui;

/// If this variable is set, inspan completes its arguments and runs no command. The name is clap's default.
pub const COMPLETION_VARIABLE: &str = "COMPLETE";

/// When zsh autoloads the script from `fpath`, running it is the first completion call, so it must also complete.
const ZSH_AUTOLOAD_SUFFIX: &str =
    "\nif [[ $funcstack[1] == _inspan ]]; then _clap_dynamic_completer_inspan \"$@\"; fi\n";

/// Print the script that completes commands, workspaces, agents, cards, branches and assistants
#[derive(clap::Args)]
#[command(after_help = "Example, in ~/.bashrc:\n  source <(inspan completions bash)")]
pub struct Args {
    shell: Shell,
}

pub fn run_command(Args { shell }: Args) -> Result<()> {
    let shells = Shells::builtins();
    let completer = shells.completer(&shell.to_string()).with_context(|| format!("no completer for `{shell}`"))?;
    let mut script = Vec::new();
    completer.write_registration(COMPLETION_VARIABLE, "inspan", "inspan", "inspan", &mut script)?;
    if matches!(shell, Shell::Zsh) {
        script.extend(ZSH_AUTOLOAD_SUFFIX.as_bytes());
    }
    ui::print_bytes(&script)
}
