//! Extracts the syntax of every visible command from its `--help` output, without the descriptions.

use std::sync::LazyLock;

use regex::Regex;

use crate::support::TestEnvironment;

/// An entry starts at a smaller indentation than this; a line of its description does not.
const DESCRIPTION_INDENT: usize = 8;

pub struct CommandSyntax {
    /// The subcommand names after `inspan`, separated by spaces.
    pub path: String,
    pub has_subcommands: bool,
    /// The usage lines, and each section heading followed by its entries.
    pub lines: Vec<String>,
}

/// Every visible command, in depth-first order starting with the root.
pub static COMMANDS: LazyLock<Vec<CommandSyntax>> = LazyLock::new(|| collect_commands(&TestEnvironment::new(), ""));

fn collect_commands(environment: &TestEnvironment, path: &str) -> Vec<CommandSyntax> {
    let help = environment.run_successfully(&format!("{path} --help")).stdout;
    let (_description, syntax) = help.split_once("\nUsage: ").unwrap_or_else(|| panic!("no usage line in:\n{help}"));
    let (usage, sections) = syntax.split_once("\n\n").unwrap();
    let mut lines: Vec<String> = usage.lines().map(|line| format!("Usage: {}", line.trim())).collect();
    let mut descendants = Vec::new();
    for (heading, entries) in split_sections(sections) {
        lines.push(heading.to_owned());
        for entry in entries {
            let (signature, description) = split_entry(&entry);
            lines.push(format!("  {signature}{}", extract_attributes(description)));
            if heading == "Commands:" && signature != "help" {
                descendants.extend(collect_commands(environment, format!("{path} {signature}").trim_start()));
            }
        }
    }
    let mut commands = vec![CommandSyntax { path: path.into(), has_subcommands: !descendants.is_empty(), lines }];
    commands.extend(descendants);
    commands
}

/// Returns each heading with the text of its entries, up to the examples.
fn split_sections(text: &str) -> Vec<(&str, Vec<String>)> {
    let mut sections: Vec<(&str, Vec<String>)> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()).take_while(|line| !line.starts_with("Example")) {
        let content = line.trim_start();
        match line.len() - content.len() {
            0 => sections.push((line, Vec::new())),
            1..DESCRIPTION_INDENT => sections.last_mut().unwrap().1.push(content.into()),
            _ => *sections.last_mut().unwrap().1.last_mut().unwrap() += &format!("\n{content}"),
        }
    }
    sections
}

/// Splits an entry into its signature, such as `-n, --lines <COUNT>`, and its description.
fn split_entry(entry: &str) -> (&str, &str) {
    entry.split_at([entry.find("  "), entry.find('\n')].into_iter().flatten().min().unwrap_or(entry.len()))
}

/// Returns the aliases, default and possible values in `description`, each in brackets after a space.
fn extract_attributes(description: &str) -> String {
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[(alias|aliases|default|env|possible values): [^\]]*\]").unwrap());
    // A default of several words, such as "the current one", describes a computed value.
    static PROSE_DEFAULT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[default: [^\] ]+ [^\]]+\]").unwrap());
    static LISTED_VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^- ([\w-]+)").unwrap());

    let unwrapped = description.split_whitespace().collect::<Vec<_>>().join(" ");
    let unwrapped = PROSE_DEFAULT.replace_all(&unwrapped, "[default: <description>]");
    let mut attributes: String = ATTRIBUTE.find_iter(&unwrapped).map(|found| format!(" {}", found.as_str())).collect();
    // clap prints values that have descriptions as a list.
    if let Some((_, list)) = description.split_once("Possible values:") {
        let values: Vec<_> = LISTED_VALUE.captures_iter(list).map(|captures| captures[1].to_owned()).collect();
        attributes += &format!(" [possible values: {}]", values.join(", "));
    }
    attributes
}
