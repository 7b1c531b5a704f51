//! Repeats the global options of this invocation in the commands that hints contain, so that they work when pasted.

use std::path::Path;
use std::sync::OnceLock;

use crate::common::text::{quote_shell_path, quote_shell_word};

const COMMAND_PREFIX: &str = "`inspan ";
/// The starts of commands that concern no single project, or that already select one.
const UNSCOPED_COMMANDS: [&str; 6] = ["-", "project", "config", "doctor", "plugin", "watchdog"];

struct HintOptions {
    project_options: String,
    identity_option: String,
}

static HINT_OPTIONS: OnceLock<HintOptions> = OnceLock::new();

/// Stores the values of `-C`, `--project` and `--as` for later hints.
pub fn set_hint_options(directory: Option<&Path>, project: Option<&str>, acting_as: Option<&str>) {
    let format_option =
        |name, value: Option<String>| value.map_or_else(String::new, |value| format!("{name} {value} "));
    HINT_OPTIONS.get_or_init(|| HintOptions {
        project_options: format_option("-C", directory.map(quote_shell_path))
            + &format_option("--project", project.map(quote_shell_word)),
        identity_option: format_option("--as", acting_as.map(quote_shell_word)),
    });
}

/// Inserts the stored options into each `inspan` command in `hint`.
pub(super) fn insert_hint_options(hint: &str) -> String {
    let Some(HintOptions { project_options, identity_option }) = HINT_OPTIONS.get() else {
        return hint.into();
    };
    let mut parts = hint.split(COMMAND_PREFIX);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, command| {
        let starts_with_any = |words: &[&str]| words.iter().any(|word| command.starts_with(word));
        let project_options = if starts_with_any(&UNSCOPED_COMMANDS) { "" } else { project_options };
        let identity_option = if starts_with_any(&["mail", "board"]) { identity_option } else { "" };
        format!("{text}{COMMAND_PREFIX}{project_options}{identity_option}{command}")
    })
}
