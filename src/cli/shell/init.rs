//! `inspan shell-init`.

use clap::ValueEnum;

use crate::cli::shell::Shell;
use crate::common::error::Result;
use crate::ui;

/// One script serves both shells, because `$SHELL` names the login shell, which need not be the one that evaluates it.
const BASH_AND_ZSH_SCRIPT: &str = r#"inspan() {
  local directory
  local -a command_prefix
  command_prefix=(inspan)
  while [ $# -gt 1 ]; do
    case $1 in
      -C | --project | --as) command_prefix+=("$1" "$2"); shift 2 ;;
      -C* | --project=* | --as=*) command_prefix+=("$1"); shift ;;
      *) break ;;
    esac
  done
  if [[ ${1-} == cd && " $* " != *" -h "* && " $* " != *" --help "* ]]; then
    shift
    directory=$(command "${command_prefix[@]}" workspace path "$@") && cd -- "$directory"
  else
    command "${command_prefix[@]}" "$@"
  fi
}
if [ -z "${ZSH_VERSION-}" ]; then
  eval "$(command inspan completions bash)"
elif typeset -f compdef >/dev/null; then
  eval "$(command inspan completions zsh)"
fi"#;

const FISH_SCRIPT: &str = r#"function inspan
    set -l index 1
    while string match -qr -- '^(-C|--project|--as)' "$argv[$index]"
        contains -- $argv[$index] -C --project --as; and set index (math $index + 1)
        set index (math $index + 1)
    end
    if test "$argv[$index]" = cd; and not contains -- -h $argv; and not contains -- --help $argv
        set -e argv[$index]
        set -l directory (command inspan workspace path $argv); and cd -- $directory
    else
        command inspan $argv
    end
end
command inspan completions fish | source"#;

/// Print shell code that sets up completion, and `inspan cd WORKSPACE`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eval \"$(inspan shell-init bash)\"    # in ~/.bashrc; with zsh in ~/.zshrc, after compinit
  inspan shell-init fish | source     # in config.fish")]
pub struct Args {
    /// [default: from $SHELL]
    shell: Option<Shell>,
}

pub fn run_command(args: Args) -> Result<()> {
    ui::print_output(match args.shell.or_else(detect_login_shell) {
        Some(Shell::Fish) => FISH_SCRIPT,
        Some(Shell::Bash | Shell::Zsh) | None => BASH_AND_ZSH_SCRIPT,
    })
}

/// Returns the shell that `$SHELL` names, if it is supported.
fn detect_login_shell() -> Option<Shell> {
    let path = std::env::var("SHELL").ok()?;
    let file_name = path.rsplit('/').next()?;
    Shell::from_str(file_name, true).ok()
}
