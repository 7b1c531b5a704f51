//! `inspan trust allow`.

use crate::cli::context::CliContext;
use crate::cli::trust::render::{format_reviewed_file, print_nothing_to_approve};
use crate::common::error::Result;
use crate::project::trust::TrustStatus;
use crate::service::project::trust::{TrustApprovalPlan, execute_trust_approval, plan_trust_approval};
use crate::ui;
use crate::ui::prompt::require_confirmation;

/// Read and approve the repository's config, its git hooks and programs, and the script files that they name
///
/// They then run as you, in this project, until one of them changes. Approval cannot cover what they run in turn, such
/// as package scripts or a Makefile. An agent cannot give it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan trust allow && inspan workspace setup login")]
pub struct Args {
    /// Approve this workspace's versions of the script files and hooks [default: the primary checkout's]
    workspace: Option<String>,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let approval = match plan_trust_approval(context, args.workspace.as_deref())? {
        TrustApprovalPlan::Pending(approval) => *approval,
        TrustApprovalPlan::NothingToApprove(report) => {
            print_nothing_to_approve(&report.trust.project);
            return context.print_if_json(&report);
        }
    };
    if approval.files.iter().any(|file| file.status != TrustStatus::Trusted) {
        for file in approval.files.iter().filter(|file| file.status != TrustStatus::Trusted) {
            ui::print_status(format_reviewed_file(file));
        }
        require_confirmation(&format!("Let `{}` run this as you?", approval.project.name), args.yes)?;
    }
    let response = execute_trust_approval(context, approval)?;
    ui::print_status(format_args!("Trusted {}", response.files.join(", ")));
    context.print_if_json(&response)
}
