//! The help, and the man pages, completion scripts and reference that are generated from it.

use clap::{Command, CommandFactory};
use inspan::cli::Cli;

use crate::support::*;

const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn generate_script_with_current_executable_reproduces_committed_files() {
    let env = TestEnvironment::new();
    let script = format!(
        "{PROJECT_ROOT}/scripts/generate {INSPAN_EXECUTABLE} .
        for path in man completions docs/reference.md; do diff -ru {PROJECT_ROOT}/$path $path; done"
    );
    let result = env.spawn_command(env.build_command("sh").args(["-ec", &script])).wait_for_exit();
    assert_eq!(result.exit_code, 0, "run scripts/generate:\n{result}");
}

#[test]
fn man_for_one_command_has_version_and_usage_line() {
    TestEnvironment::new()
        .run_successfully("man workspace new")
        .assert_stdout_contains(concat!("\"inspan ", env!("CARGO_PKG_VERSION")))
        .assert_stdout_contains(r"[OPTIONS] [NAME] [\-\- <AGENT_ARGS>...]");
}

/// Asserts that the help of each visible leaf of `command`, which `command_line` invokes, has an example of that leaf.
fn assert_leaves_have_examples(command: &Command, command_line: &str) {
    let is_documented = |subcommand: &&Command| !subcommand.is_hide_set() && subcommand.get_name() != "help";
    let subcommands: Vec<_> = command.get_subcommands().filter(is_documented).collect();
    if subcommands.is_empty() {
        let after_help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(after_help.starts_with("Example") && after_help.contains(command_line), "{command_line}");
    }
    for subcommand in subcommands {
        assert_leaves_have_examples(subcommand, &format!("{command_line} {}", subcommand.get_name()));
    }
}

#[test]
fn help_for_every_verb_has_example() {
    let mut root_command = Cli::command();
    root_command.build();
    assert_leaves_have_examples(&root_command, "inspan");
}
