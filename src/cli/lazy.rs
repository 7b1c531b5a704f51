//! Defers the construction of clap's subcommands and options until the command line selects them.
//!
//! This shortens start-up, because a command does not build the definitions of all the others.

use std::cell::Cell;

use clap::{ArgMatches, Args, Command, FromArgMatches, Parser, Subcommand};

thread_local! {
    /// Set only during the first parsing attempt, because help, completion and man pages need the whole command tree.
    static IS_DEFERRING: Cell<bool> = const { Cell::new(false) };
}

/// Parses the process's arguments with deferred construction. After an error, which includes a request for help, it
/// parses them again with the whole command tree.
pub fn parse_arguments<P: Parser>() -> Result<P, clap::Error> {
    IS_DEFERRING.set(true);
    let result = P::try_parse();
    IS_DEFERRING.set(false);
    result.or_else(|_| P::try_parse())
}

/// Wraps arguments or subcommands whose definitions [`parse_arguments`] builds only if they are selected.
pub struct Lazy<T>(pub T);

impl<T: Args> Args for Lazy<T> {
    fn augment_args(command: Command) -> Command {
        if IS_DEFERRING.get() { command.defer(T::augment_args) } else { T::augment_args(command) }
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}

impl<T: FromArgMatches> FromArgMatches for Lazy<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        T::from_arg_matches(matches).map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.update_from_arg_matches(matches)
    }
}

impl<T: Subcommand> Subcommand for Lazy<T> {
    fn augment_subcommands(command: Command) -> Command {
        if IS_DEFERRING.get() { command.defer(T::augment_subcommands) } else { T::augment_subcommands(command) }
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        T::augment_subcommands_for_update(command)
    }

    fn has_subcommand(name: &str) -> bool {
        T::has_subcommand(name)
    }
}
