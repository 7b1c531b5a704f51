use insta::assert_snapshot;

use crate::help_parser::COMMANDS;

/// Returns the section of global options in `lines`, or an empty string.
fn extract_global_options(lines: &[String]) -> String {
    let mut section = lines.iter().skip_while(|line| *line != "Global options:");
    let heading = section.next();
    heading
        .into_iter()
        .chain(section.take_while(|line| line.starts_with(' ')))
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn help_for_every_visible_command_matches_syntax_snapshot() {
    let global_options = extract_global_options(&COMMANDS[0].lines);
    assert!(!global_options.is_empty(), "`inspan --help` has no `Global options:` section");
    let mut snapshot = String::new();
    for command in COMMANDS.iter() {
        let mut syntax = command.lines.join("\n") + "\n";
        if !command.path.is_empty() {
            syntax = syntax.replace(&global_options, "Global options: inherited\n");
        }
        snapshot += &format!("{syntax}\n");
    }
    assert_snapshot!(snapshot.trim_end());
}
