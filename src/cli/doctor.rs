//! `inspan doctor`.

use crate::cli::context::CliContext;
use crate::cli::global_options::GlobalOptions;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_count;
use crate::service::doctor::{DoctorFinding, FindingStatus, run_doctor_checks};
use crate::ui;

define_error_codes! {
    /// At least one finding of `inspan doctor` has the status `error`.
    DOCTOR_CHECK_FAILED: Failed,
}

const STATUS_COLUMN_WIDTH: usize = 9;

/// Check git, tmux, the assistants, the plugin, the stores and the watchdog, and say how to fix what is wrong
///
/// It fails for an error, and not for a warning.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan doctor")]
pub struct Args {}

pub fn run_command(options: GlobalOptions) -> Result<()> {
    // Warnings about the settings would repeat the findings.
    let context = CliContext::without_warnings(options)?;
    let findings = run_doctor_checks(&context);
    if context.is_json {
        ui::print_json(&findings)?;
    } else {
        findings.iter().try_for_each(print_finding)?;
    }
    let error_count = findings.iter().filter(|finding| finding.status == FindingStatus::Error).count();
    if error_count > 0 {
        let message = format!("{} failed", format_count(error_count, "check"));
        return Err(Diagnostic::new(DOCTOR_CHECK_FAILED, message).into());
    }
    Ok(())
}

fn print_finding(DoctorFinding { check, status, detail, fix }: &DoctorFinding) -> Result<()> {
    ui::print_output(format_args!("{status:STATUS_COLUMN_WIDTH$}{check}: {detail}"))?;
    if let Some(fix) = fix {
        ui::print_output(format_args!("{:STATUS_COLUMN_WIDTH$}fix: {fix}", ""))?;
    }
    Ok(())
}
