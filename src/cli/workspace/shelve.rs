//! `inspan workspace shelve`.

use crate::cli::context::CliContext;
use crate::cli::workspace::teardown::{confirm_teardown, run_teardown};
use crate::common::error::Result;
use crate::common::text::format_byte_size;
use crate::service::workspace::shelve::{ShelveWorkspacesRequest, ShelvingPlanEvent, plan_shelving};
use crate::ui;
use crate::ui::progress;

/// Stop all that runs in workspaces, and shelve them until you restore them
///
/// The worktree is removed. Its branch, ports, uncommitted work and ignored files are kept, and never expire.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace shelve login docs --drop-large")]
pub struct Args {
    /// The workspaces; `.` is the current one
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Delete the dependency and build directories of 10 MiB or more, such as node_modules
    #[arg(long)]
    drop_large: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let large_entry_action = if args.drop_large { "to be deleted" } else { "kept unless you add --drop-large" };
    let request = ShelveWorkspacesRequest { names: args.names, delete_large_entries: args.drop_large };
    let plan = progress::run_with_spinner("Measuring", |spinner| {
        plan_shelving(context, request, |event| match event {
            ShelvingPlanEvent::MeasurementStarted(name) => spinner.set_message(&format!("Measuring {name}")),
            ShelvingPlanEvent::LargeEntryFound { workspace_name, entry } => spinner.run_suspended(|| {
                let path = entry.path.display();
                let size = format_byte_size(entry.bytes);
                let action =
                    if entry.is_reproducible { large_entry_action } else { "kept, as it may be the only copy" };
                ui::print_status(format_args!("`{workspace_name}` has {path} ({size}, ignored): {action}"));
            }),
        })
    })?;
    confirm_teardown(&plan, args.yes)?;
    run_teardown(context, plan)
}
