//! The options that every command accepts.

use std::path::PathBuf;

use clap::Args;

// Each id is one that no verb's argument can have, because a deferred verb is built after these arguments.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Global options")]
pub struct GlobalOptions {
    /// Use the project and workspace that DIR is in
    #[arg(id = "global-dir", short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    /// Use the project of this name
    #[arg(id = "global-project", long = "project", value_name = "NAME", global = true)]
    pub project: Option<String>,
    /// Act as this agent, in a script
    #[arg(id = "global-as", long = "as", value_name = "NAME", global = true)]
    pub acting_as: Option<String>,
    /// Print the answer as JSON
    #[arg(id = "global-json", long = "json", global = true)]
    pub json: bool,
}
