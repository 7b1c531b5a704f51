//! Terminal input and output. A command's result goes to stdout, and everything else to stderr.
//!
//! Text can come from an agent or a repository, so control characters are removed from all of it.

pub mod hint_options;
mod json;
pub mod pager;
pub mod progress;
pub mod prompt;
mod stderr;
mod stdout;
pub mod table;

use std::io::IsTerminal;
use std::path::Path;

pub use self::json::{print_json, print_json_lines};
pub use self::stderr::{
    forward_child_output, print_diagnostic_warning, print_error, print_hint, print_json_error, print_status,
    print_warning,
};
pub use self::stdout::{get_terminal_size, print_bytes, print_output, was_stdout_closed};

/// Returns whether stdin and stderr are terminals, so that a user can answer questions.
pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Formats `path` with `~` in place of the `home` prefix.
pub fn format_home_relative_path(path: &Path, home: &Path) -> String {
    path.strip_prefix(home).map_or(path.to_owned(), |relative| Path::new("~").join(relative)).display().to_string()
}
