//! `inspan trust show`.

use crate::cli::context::CliContext;
use crate::cli::trust::render::{format_reviewed_file, print_nothing_to_approve};
use crate::common::error::Result;
use crate::common::text::quote_shell_word;
use crate::project::trust::TrustStatus;
use crate::service::project::trust::show_trust;
use crate::ui;

/// Show what the repository would run, whether you have approved it, and what has changed since
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan trust show")]
pub struct Args {
    /// Take the script files and hooks from this workspace [default: the primary checkout]
    workspace: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let report = show_trust(context, args.workspace.as_deref())?;
    if report.status.is_none() {
        print_nothing_to_approve(&report.trust.project);
    }
    if context.is_json {
        return ui::print_json(&report);
    }
    for file in &report.files {
        ui::print_output(format_reviewed_file(file))?;
    }
    if report.status.is_some_and(|status| status != TrustStatus::Trusted) {
        let argument = args.workspace.map(|name| format!(" {}", quote_shell_word(&name))).unwrap_or_default();
        ui::print_hint(format_args!("approve it with `inspan trust allow{argument}`"));
    }
    Ok(())
}
