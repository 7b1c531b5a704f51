//! `inspan config edit`.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::process::Command;
use crate::service::config::settings::{ConfigContext, load_settings, prepare_config_file};
use crate::ui;

define_error_codes! {
    /// Neither `VISUAL` nor `EDITOR` is set, and there is no terminal for the default editor.
    CONFIG_EDITOR_UNAVAILABLE: Failed,
    /// The editor exited with a nonzero status.
    CONFIG_EDITOR_FAILED: Failed,
}

/// Open your settings in $VISUAL or $EDITOR, and check them afterwards
#[derive(clap::Args)]
#[command(after_help = "Example:\n  EDITOR=nano inspan config edit")]
pub struct Args {}

pub fn run_command(context: &ConfigContext) -> Result<()> {
    let editor = select_editor()?;
    let path = prepare_config_file(context)?.path;
    let mut command = Command::new("sh").with_args(["-c", &format!("{editor} \"$1\""), "sh"]).with_arg(path);
    if !ui::is_interactive() {
        command = command.with_stdin("");
    }
    let status = command.with_label("the editor").run_interactively()?;
    if !status.success() {
        return Err(Diagnostic::new(CONFIG_EDITOR_FAILED, format!("the editor failed: {status}")).into());
    }
    // Loading reports the errors and the unknown keys of the edited file.
    load_settings(context)?;
    Ok(())
}

fn select_editor() -> Result<String> {
    let configured_editor =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    match configured_editor {
        Some(editor) => Ok(editor),
        None if ui::is_interactive() => Ok("vi".into()),
        None => Err(Diagnostic::new(CONFIG_EDITOR_UNAVAILABLE, "there is no terminal for an editor")
            .with_hint("use `inspan config set KEY VALUE`")
            .into()),
    }
}
