//! Exports cards as JSON Lines, and imports them from JSON Lines, a Markdown checklist or a forge's issues.

mod checklist;
pub mod export;
pub mod import;
pub mod issues;
mod json_lines;
mod parsed_card;
