//! `inspan man`, which generates the man pages and the command reference from the command definitions.

use std::path::{Path, PathBuf};

use clap::Command;
use clap_mangen::Man;
use clap_markdown::MarkdownOptions;
use regex::Regex;

use crate::common::error::{Context, Result, define_error_codes};
use crate::common::suggest::build_not_found_error;
use crate::ui;

define_error_codes! {
    /// No command has the given name.
    COMMAND_NOT_FOUND: Failed,
}

/// Print a command's man page, or write all of them to a directory
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan man workspace new | man -l -\n  inspan man --dir ~/.local/share/man/man1")]
pub struct Args {
    /// The command, such as `workspace new` [default: inspan itself]
    command: Vec<String>,
    /// Write every page into this directory
    #[arg(long = "dir", value_name = "DIR", conflicts_with = "command")]
    output_directory: Option<PathBuf>,
    /// Print the whole reference as Markdown
    #[arg(long, conflicts_with_all = ["command", "output_directory"])]
    markdown: bool,
}

/// Documents `root_command`, which is the definition of the whole command line.
pub fn run_command(root_command: Command, args: Args) -> Result<()> {
    let mut root_command = root_command.disable_help_subcommand(true);
    if args.markdown {
        return print_markdown_reference(&root_command);
    }
    root_command.build();
    if let Some(directory) = &args.output_directory {
        return std::fs::create_dir_all(directory)
            .and_then(|()| write_man_pages(&root_command, directory))
            .with_context(|| format!("cannot write to {}", directory.display()));
    }
    let mut roff = Vec::new();
    build_man_page(resolve_subcommand(&root_command, &args.command)?).render(&mut roff)?;
    ui::print_bytes(&roff)
}

fn print_markdown_reference(root_command: &Command) -> Result<()> {
    let options = MarkdownOptions::new().title("Command reference".into()).show_footer(false);
    let markdown = clap_markdown::help_markdown_command_custom(root_command, &options);
    // clap_markdown prepends the parent commands even to a usage line that already has them.
    let duplicated_prefix = Regex::new(r"(\*\*Usage:\*\* `)inspan \w+ inspan ")?;
    ui::print_output(duplicated_prefix.replace_all(markdown.trim_end(), "${1}inspan "))
}

/// Returns the descendant of `command` that the subcommand names in `path` select.
fn resolve_subcommand<'a>(mut command: &'a Command, path: &[String]) -> Result<&'a Command> {
    for name in path {
        command = command.find_subcommand(name).ok_or_else(|| {
            build_not_found_error(COMMAND_NOT_FOUND, "command", name, command.get_subcommands().map(Command::get_name))
        })?;
    }
    Ok(command)
}

/// Writes the pages of `command` and of its visible descendants.
fn write_man_pages(command: &Command, directory: &Path) -> std::io::Result<()> {
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        write_man_pages(subcommand, directory)?;
    }
    build_man_page(command).generate_to(directory)?;
    Ok(())
}

/// Builds a page with the usage line of `--help`, because clap_mangen's own synopsis omits value names and `--`.
fn build_man_page(command: &Command) -> Man {
    let mut command = command.clone();
    let usage = command.render_usage().to_string().replacen("Usage: ", "", 1);
    Man::new(command.override_usage(usage)).source(concat!("inspan ", env!("CARGO_PKG_VERSION")))
}
