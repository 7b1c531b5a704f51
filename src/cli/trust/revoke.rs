//! `inspan trust revoke`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::project::trust::{execute_trust_revocation, plan_trust_revocation};
use crate::ui;
use crate::ui::prompt::require_confirmation;

/// Take back your approval of the repository's scripts, git hooks and git programs
///
/// Scripts that are running go on; stop one with `inspan workspace run --stop`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan trust revoke")]
pub struct Args {
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_trust_revocation(context)?;
    require_confirmation(&format!("Stop trusting `{}`?", plan.project.name), args.yes)?;
    let response = execute_trust_revocation(context, plan)?;
    if response.was_approved {
        ui::print_status(format_args!("`{}` is no longer trusted", response.trust.project));
    } else {
        ui::print_status(format_args!("`{}` was not trusted", response.trust.project));
    }
    context.print_if_json(&response.trust)
}
