//! `inspan team init`.

use crate::cli::context::CliContext;
use crate::cli::team::output::print_scaffolded_files;
use crate::common::error::Result;
use crate::config::amux::AMUX_CONFIG_FILE;
use crate::config::repository::REPOSITORY_CONFIG_FILE;
use crate::service::team::scaffold::init_team;
use crate::team::scaffold::CMUX_FACTORY_DIRECTORY;
use crate::ui;

/// Write a team's rules, roles, identities and brain, as files to edit and commit
///
/// They go in .inspan/team of the primary checkout, and the list of members in .inspan/config.toml. Running it again
/// writes only what is missing. The style, identities and brain of a cmux-factory team in .factory are copied.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan team init && inspan trust allow && inspan team start")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let response = init_team(context)?;
    print_scaffolded_files(context, &response.files)?;
    if response.has_implicit_members {
        ui::print_status(format_args!(
            "The team has the standard members, unless you add `team` to {AMUX_CONFIG_FILE}; \
             {REPOSITORY_CONFIG_FILE} would shadow that file"
        ));
    }
    if response.has_partial_factory_import {
        ui::print_status(format_args!(
            "The members, rules and roles in {CMUX_FACTORY_DIRECTORY} were not copied, because they refer to \
             `factory` commands; copy the parts that you need"
        ));
    }
    ui::print_hint(if response.is_config_trusted {
        "start the team with `inspan team start`"
    } else {
        "edit and commit the files, approve the config with `inspan trust allow`, then run `inspan team start`"
    });
    Ok(())
}
