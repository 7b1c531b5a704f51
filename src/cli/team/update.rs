//! `inspan team update`.

use crate::cli::context::CliContext;
use crate::cli::team::output::print_scaffolded_files;
use crate::common::error::Result;
use crate::service::team::scaffold::{UpdateTeamFilesRequest, update_team_files};
use crate::team::scaffold::ScaffoldAction;
use crate::ui;

/// Bring the team's rules, style and roles up to this version's templates
///
/// A file that you have edited is kept. If its template has changed too, the template is written beside it as `.new`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan team update")]
pub struct Args {
    /// Where both have changed, take the template, and keep your text beside it as `.old`
    #[arg(long)]
    accept_upstream: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let files = update_team_files(context, UpdateTeamFilesRequest { should_accept_upstream: args.accept_upstream })?;
    print_scaffolded_files(context, &files)?;
    let has_action = |action| files.iter().any(|file| file.action == action);
    if has_action(ScaffoldAction::Conflict) {
        ui::print_hint(
            "merge each `.new` file and delete it, or take them all with `inspan team update --accept-upstream`",
        );
    } else if has_action(ScaffoldAction::Replaced) {
        ui::print_status("Your text is beside each replaced file, as `.old`");
    }
    Ok(())
}
