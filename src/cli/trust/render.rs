//! Renders the files that the user reviews.

use crate::common::name::Name;
use crate::config::repository::REPOSITORY_CONFIG_FILE;
use crate::project::trust::ReviewedFile;
use crate::ui;

pub fn print_nothing_to_approve(project_name: &Name) {
    ui::print_status(format_args!(
        "`{project_name}` has no {REPOSITORY_CONFIG_FILE} in its primary checkout and no git hook or program, so there is nothing to trust"
    ));
}

/// Formats the file's diff or text under a heading.
///
/// Characters that could hide or reorder text are escaped, so that the user reads exactly what would run.
pub fn format_reviewed_file(file: &ReviewedFile) -> String {
    let mut body = String::new();
    for character in file.diff.as_ref().unwrap_or(&file.text).chars() {
        let is_control = character.is_control() && !matches!(character, '\n' | '\t');
        let is_bidirectional_control = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if is_control || is_bidirectional_control {
            body.extend(character.escape_default());
        } else {
            body.push(character);
        }
    }
    format!("── {}: {} ──\n{}", file.path, file.status, body.trim_end())
}
