//! `inspan agent answer`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::dialog::{ShowDialogResponse, SubmitDialogAnswerRequest, show_dialog, submit_dialog_answer};
use crate::ui;
use crate::ui::progress;

/// Show an agent's dialog, or pick one of its options without attaching
///
/// If the dialog is no longer the one that you listed, nothing is picked and the exit status is 3. An agent may not
/// answer a dialog.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan agent answer login\n  inspan agent answer login 1")]
pub struct Args {
    /// The agent
    name: String,
    /// An option's number, or the start of its label
    option: Option<String>,
    /// Answer only the dialog with this id [default: the one last listed]
    #[arg(long, value_name = "ID", requires = "option")]
    dialog: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let Some(option) = args.option else { return print_dialog(context, show_dialog(context, &args.name)?) };
    let message = format!("Answering {}", args.name);
    let request = SubmitDialogAnswerRequest { name: args.name, option, dialog_id: args.dialog };
    let response = progress::run_with_spinner(&message, |_| submit_dialog_answer(context, request))?;
    ui::print_status(format_args!("Picked \"{}\" for `{}`", response.label, response.name));
    context.print_if_json(&response)
}

fn print_dialog(context: &CliContext, ShowDialogResponse { name, dialog }: ShowDialogResponse) -> Result<()> {
    if context.is_json {
        return ui::print_json(&dialog);
    }
    let options: String =
        dialog.options.iter().map(|option| format!("\n  {}. {}", option.number, option.label)).collect();
    ui::print_output(format_args!("{}\n{options}", dialog.text))?;
    ui::print_hint(format_args!("pick one with `inspan agent answer {name} NUMBER`"));
    Ok(())
}
