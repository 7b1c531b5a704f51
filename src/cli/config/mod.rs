//! The verbs of `inspan config`. They need no database and no valid settings, so that they can repair an invalid file.

mod edit;
mod get;
mod path;
mod set;
mod show;
mod unset;

use crate::cli::global_options::GlobalOptions;
use crate::common::error::Result;
use crate::config::directories::Directories;
use crate::service::config::settings::ConfigContext;
use crate::ui;

#[derive(clap::Subcommand)]
pub enum Verb {
    Show(show::Args),
    Get(get::Args),
    Set(set::Args),
    Unset(unset::Args),
    Edit(edit::Args),
    Path(path::Args),
}

impl Verb {
    pub(super) fn run_command(self, options: GlobalOptions) -> Result<()> {
        let context = ConfigContext {
            directories: Directories::from_environment()?,
            warning_handler: ui::print_diagnostic_warning,
        };
        match self {
            Self::Show(_) => show::run_command(&context, options.json),
            Self::Get(args) => get::run_command(&context, args, options.json),
            Self::Set(args) => set::run_command(&context, args, options.json),
            Self::Unset(args) => unset::run_command(&context, args, options.json),
            Self::Edit(_) => edit::run_command(&context),
            Self::Path(_) => path::run_command(&context, options.json),
        }
    }
}
