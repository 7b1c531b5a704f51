//! `inspan env set`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::LayerArgs;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::text::read_text;
use crate::service::variables::{SetVariablesRequest, set_variables, validate_variable_scope};
use crate::ui;
use crate::workspace::env::MAX_VARIABLE_VALUE_BYTES;

/// Set variables for the scripts, agents and shells that start from now on
///
/// They are kept in inspan's private store, never in the repository. To keep a secret out of your shell's history and
/// the process list, give only its name.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan env set RUST_LOG=debug --workspace login\n  pass show stripe | inspan env set STRIPE_KEY --stdin"
)]
pub struct Args {
    /// NAME=VALUE, or NAME alone to copy it from this shell's environment
    #[arg(value_name = "NAME[=VALUE]", required = true)]
    variables: Vec<String>,
    /// Read the value of the one NAME from stdin
    #[arg(long)]
    stdin: bool,
    #[command(flatten)]
    layer: LayerArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let variables = if args.stdin {
        vec![read_variable_from_stdin(context, &args)?]
    } else {
        args.variables
            .iter()
            .enumerate()
            .map(|(index, argument)| parse_variable(index, argument))
            .collect::<Result<_>>()?
    };
    let response = set_variables(context, SetVariablesRequest { workspace: args.layer.workspace, variables })?;
    ui::print_status(format_args!("Set {} for {}", response.names.join(", "), response.scope));
    context.print_if_json(&response.names)
}

fn read_variable_from_stdin(context: &CliContext, args: &Args) -> Result<(String, String)> {
    match &args.variables[..] {
        [name] if !name.contains('=') => {
            validate_variable_scope(context, args.layer.workspace.as_deref())?;
            let value = read_text(std::io::stdin(), "the value", MAX_VARIABLE_VALUE_BYTES)?;
            Ok((name.clone(), value.trim_end_matches('\n').into()))
        }
        _ => Err(Diagnostic::new(INVALID_ARGUMENT, "--stdin takes one name, without a value").into()),
    }
}

/// Parses `NAME=VALUE`, or reads the value of `NAME` from this process's environment.
fn parse_variable(index: usize, argument: &str) -> Result<(String, String)> {
    if let Some((name, value)) = argument.split_once('=') {
        return Ok((name.into(), value.into()));
    }
    let Ok(value) = std::env::var(argument) else {
        // The message gives the index, because `argument` may be a secret that was typed without its name.
        let message = format!("argument {} has no `=`, and is not a variable of this shell", index + 1);
        return Err(Diagnostic::new(INVALID_ARGUMENT, message).with_hint("write NAME=VALUE, or add `--stdin`").into());
    };
    Ok((argument.into(), value))
}
