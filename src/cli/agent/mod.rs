//! `inspan agent`.

mod answer;
mod assistants;
mod attach;
mod capture;
mod check_in;
mod explain;
mod failures;
mod interrupt;
mod list;
mod next;
mod queue;
pub mod render;
mod reply;
mod restart;
mod resume;
mod send;
pub mod start;
mod stop;
mod usage;
mod wait;

use crate::cli::context::CliContext;
use crate::cli::global_options::GlobalOptions;
use crate::common::error::Result;

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Scoped(scoped::Verb),
    CheckIn(check_in::Args),
}

impl Verb {
    /// Runs the verb. `check-in` ignores the scope options, because it always reports to the caller's own project.
    pub(super) fn run_command(self, global: GlobalOptions) -> Result<()> {
        match self {
            Self::CheckIn(args) => check_in::run_command(args, global.json),
            Self::Scoped(verb) => verb.run_command(&CliContext::new(global)?),
        }
    }
}

mod scoped {
    use super::*;

    crate::cli::verbs! {
        Start => start,
        #[command(visible_alias = "ls")]
        List => list,
        Send => send,
        Queue => queue,
        Wait => wait,
        Reply => reply,
        Answer => answer,
        Attach => attach,
        Next => next,
        Capture => capture,
        Explain => explain,
        Interrupt => interrupt,
        Stop => stop,
        Restart => restart,
        Resume => resume,
        Usage => usage,
        Assistants => assistants,
    }
}
