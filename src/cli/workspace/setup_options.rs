//! The options for the setup script, which `workspace new` and `workspace restore` share.

use crate::service::workspace::setup::SetupMode;

#[derive(clap::Args)]
pub struct SetupModeArgs {
    /// Do not run the setup script
    #[arg(long)]
    no_setup: bool,
    /// Wait for the setup script, show its output, and fail if it does
    #[arg(long, conflicts_with = "no_setup")]
    wait_setup: bool,
}

impl From<SetupModeArgs> for SetupMode {
    fn from(args: SetupModeArgs) -> Self {
        if args.no_setup {
            Self::Skip
        } else if args.wait_setup {
            Self::Wait
        } else {
            Self::Start
        }
    }
}
