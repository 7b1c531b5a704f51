//! The options that `workspace merge` and `workspace pick` share.

use std::time::Duration;

use crate::common::time::parse_duration;
use crate::merge::types::MergeMethod;
use crate::service::merge::plan::{MergeCheckOptions, MergeOptions};

#[derive(clap::Args)]
pub struct MergeStrategyArgs {
    /// Merge each workspace as one commit
    #[arg(long, group = "method")]
    squash: bool,
    /// The message of that commit [default: made from the branch's]
    #[arg(short, long, requires = "squash", allow_hyphen_values = true)]
    message: Option<String>,
    /// Rebase each workspace on its base, and fast-forward the base
    #[arg(long, group = "method")]
    rebase: bool,
    /// Merge only if this shell command passes on the result
    #[arg(long, value_name = "COMMAND", group = "checking")]
    check: Option<String>,
    /// The same, with the project's check script
    #[arg(long, group = "checking")]
    check_script: bool,
    /// Fail a check that takes longer, such as 20m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "checking")]
    timeout: Option<Duration>,
    /// Do not mail a failure or a conflict to the workspace's agents
    #[arg(long, requires = "checking")]
    no_mail: bool,
    /// Skip the git hooks that could reject the commit
    #[arg(long)]
    no_verify: bool,
}

impl From<MergeStrategyArgs> for MergeOptions {
    fn from(args: MergeStrategyArgs) -> Self {
        let method = if args.squash {
            MergeMethod::Squash { message: args.message }
        } else if args.rebase {
            MergeMethod::Rebase
        } else {
            MergeMethod::Merge
        };
        let has_check = args.check.is_some() || args.check_script;
        let check =
            MergeCheckOptions { command: args.check, timeout: args.timeout, should_notify_agents: !args.no_mail };
        Self { method, check: has_check.then_some(check), no_verify: args.no_verify }
    }
}
